#include "pipeline/backend/cuda/pieces.h"

#include "pipeline/backend/cuda/pass.h"
#include "pipeline/backend/cuda/streams.h"
#include "platform/clock.h"
#include "platform/memory.h"

#include <stdlib.h>

// Each copy costs the link about 3 us, and larger or more pieces fall out of the cache. Beside an H100 either
// is slower. Pinning the file's own pages instead takes 300 us for 8 MiB, and the driver does one at a time.
enum { PIECES = 3, PIECE_BYTES = 1 << 20 };
// A thread that waits for the link for more than this share of its time is one too many.
#define MOST_WAITING 0.1

// One reading thread's means. Its pieces are filled in turn.
struct Uploader {
    CuStream stream;
    char *memory;
    size_t piece_bytes;
    CuEvent sent[PIECES];
    int next;
    Uploader *next_spare;
};

typedef struct {
    CudaBackend *backend;
    const Batch *batch;
    Uploader *uploader;
    double reading_s, waiting_s;
    bool is_unread;
} Upload;

static void release_pieces(Uploader *uploader) {
    Error ignored;
    if (!uploader->memory)
        return;
    CUDA_CALL(&ignored, cuStreamSynchronize, uploader->stream);
    CUDA_CALL(&ignored, cuMemHostUnregister, uploader->memory);
    memory_release(uploader->memory);
    uploader->memory = NULL;
    uploader->piece_bytes = 0;
}

void cuda_uploaders_destroy(CudaBackend *backend) {
    Error ignored;
    while (backend->spare_uploaders) {
        Uploader *uploader = backend->spare_uploaders;
        backend->spare_uploaders = uploader->next_spare;
        release_pieces(uploader);
        for (int i = 0; i < PIECES && uploader->sent[i]; i++)
            CUDA_CALL(&ignored, cuEventDestroy, uploader->sent[i]);
        if (uploader->stream)
            CUDA_CALL(&ignored, cuStreamDestroy, uploader->stream);
        free(uploader);
    }
}

static Uploader *take_uploader(CudaBackend *backend) {
    mutex_lock(&backend->mutex);
    Uploader *uploader = backend->spare_uploaders;
    if (uploader)
        backend->spare_uploaders = uploader->next_spare;
    mutex_unlock(&backend->mutex);
    return uploader ? uploader : calloc(1, sizeof *uploader);
}

static void give_back(CudaBackend *backend, Uploader *uploader) {
    mutex_lock(&backend->mutex);
    uploader->next_spare = backend->spare_uploaders;
    backend->spare_uploaders = uploader;
    mutex_unlock(&backend->mutex);
}

static bool prepare_uploader(CudaBackend *backend, Uploader *uploader, size_t row_bytes, Error *error) {
    bool ok = uploader->stream || CUDA_CALL(error, cuStreamCreate, &uploader->stream, CU_STREAM_NON_BLOCKING);
    for (int i = 0; ok && i < PIECES; i++)
        ok = uploader->sent[i] || gpu_create_wait_event(backend->execution->sync, &uploader->sent[i], error);
    if (!ok || row_bytes <= uploader->piece_bytes)
        return ok;
    release_pieces(uploader);
    const size_t piece_bytes = divide_up(row_bytes, PIECE_BYTES) * PIECE_BYTES;
    uploader->memory = memory_allocate(PIECES * piece_bytes);
    if (!uploader->memory)
        return FAIL_NO_MEMORY(error);
    uploader->piece_bytes = piece_bytes;
    memset(uploader->memory, 0, PIECES * piece_bytes);
    gpu_pin(backend->gpu, uploader->memory, PIECES * piece_bytes);
    return true;
}

static bool reserve_frames(SlotContext *slot, size_t bytes, Error *error) {
    if (bytes <= slot->frames_bytes)
        return true;
    const CuPointer old = slot->frames;
    slot->frames = slot->frames_bytes = 0;
    if ((old && !CUDA_CALL(error, cuMemFree, old)) || !CUDA_CALL(error, cuMemAlloc, &slot->frames, bytes))
        return false;
    slot->frames_bytes = bytes;
    return true;
}

static bool send_piece(Upload *upload, size_t frame, Range rows, CuPointer to, Error *error) {
    Uploader *uploader = upload->uploader;
    const Batch *batch = upload->batch;
    char *piece = uploader->memory + (size_t)uploader->next * uploader->piece_bytes;
    CuEvent sent = uploader->sent[uploader->next];
    uploader->next = (uploader->next + 1) % PIECES;
    const double start = clock_now();
    if (!gpu_wait(sent, upload->backend->execution->sync, error))
        return false;
    const double free_at = clock_now();
    upload->is_unread =
        !batch->row_reader->read(batch->row_reader->context, frame, rows, piece, batch->thread);
    upload->waiting_s += free_at - start;
    upload->reading_s += clock_now() - free_at;
    const size_t row_bytes = batch->frames.row_pitch;
    return !upload->is_unread &&
           CUDA_CALL(error, cuMemcpyHtoDAsync, to + (size_t)rows.first * row_bytes, piece,
                     (size_t)range_count(rows) * row_bytes, uploader->stream) &&
           CUDA_CALL(error, cuEventRecord, sent, uploader->stream);
}

// Reading, waiting and queueing alternate, so the time is divided among them. The copies are not timed.
static void report(const Upload *upload, Span span) {
    const Stage stages[] = {STAGE_READ, STAGE_WAIT, STAGE_UPLOAD};
    const double read_end = span.host_start + upload->reading_s;
    const double borders[] = {span.host_start, read_end, read_end + upload->waiting_s, span.host_end};
    for (int i = 0; i < 3; i++) {
        span.stage = stages[i];
        span.host_start = borders[i];
        span.host_end = borders[i + 1];
        timeline_add(upload->batch->timeline, &span);
        span.bytes = 0;
    }
}

static bool send_frames(Upload *upload, SlotContext *slot, Error *error) {
    const Frames *frames = &upload->batch->frames;
    const int height = frames->format.height, step = (int)(upload->uploader->piece_bytes / frames->row_pitch);
    Span span = span_begin(STAGE_READ, upload->batch->thread);
    bool ok = true;
    for (size_t frame = 0; ok && frame < frames->count; frame++)
        for (int y = 0; ok && y < height; y += step)
            ok = send_piece(upload, frame, (Range){y, lesser_int(y + step, height)},
                            slot->frames + frame * frames->frame_pitch, error);
    span_end(&span, batch_bytes(upload->batch), frames->count);
    report(upload, span);
    slot->was_held_up = upload->waiting_s > MOST_WAITING * (span.host_end - span.host_start);
    return ok;
}

bool cuda_submit_in_pieces(CudaBackend *backend, SlotContext *slot, const Batch *batch, Error *error) {
    Upload upload = {.backend = backend, .batch = batch, .uploader = take_uploader(backend)};
    if (!upload.uploader)
        return FAIL_NO_MEMORY(error);
    bool ok = prepare_uploader(backend, upload.uploader, batch->frames.row_pitch, error) &&
              reserve_frames(slot, batch_bytes(batch), error) && send_frames(&upload, slot, error);
    Batch resident = *batch;
    resident.row_reader = NULL;
    resident.frames.pixels = gpu_pointer(slot->frames);
    resident.frames.on_gpu = true;
    resident.frames.ready = slot->done;
    ok = ok && CUDA_CALL(error, cuEventRecord, slot->done, upload.uploader->stream) &&
         cuda_submit(backend, slot, &resident, error);
    Error ignored;
    if (!ok && upload.uploader->stream)
        CUDA_CALL(&ignored, cuStreamSynchronize, upload.uploader->stream);
    give_back(backend, upload.uploader);
    return ok || upload.is_unread;
}
