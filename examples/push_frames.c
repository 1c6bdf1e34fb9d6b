// Measures frames as a grabber delivers them, filling the next while the last is on its way.
//     cc push_frames.c $(pkg-config --cflags --libs pipeline) -lm
#include <pipeline/pipeline.h>

#include <math.h>
#include <stdio.h>

enum { WIDTH = 320, HEIGHT = 24, FRAMES = 4 };

// In place of a camera: a line that moves a quarter of a pixel from frame to frame.
static void grab(uint16_t *pixels, int frame) {
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        const double distance = (i % WIDTH - (160 + 0.25 * frame)) / 3;
        pixels[i] = (uint16_t)(100.5 + 3000 * exp(-0.5 * distance * distance));
    }
}

static bool print_next(Pipeline *pipeline, PipelineError *error) {
    PipelineResults *results;
    if (!pipeline_receive(pipeline, &results, error))
        return false;
    const PipelineRecord *middle = pipeline_record(results, HEIGHT / 2);
    if (middle->status == PIPELINE_OK)
        printf("frame %u: centre %.2f, sigma %.2f\n", middle->frame, middle->center, middle->sigma);
    pipeline_results_release(results);
    return true;
}

int main(void) {
    PipelineError error = {.message = "out of memory"};
    Pipeline *pipeline = NULL;
    PipelineBuffer *buffers[2] = {NULL, NULL};
    PipelineOptions *options = pipeline_options_create();
    bool good = options && pipeline_options_set(options, "blur", "1.5", &error) &&
                pipeline_create(options, &pipeline, &error);
    pipeline_options_destroy(options);
    for (int i = 0; good && i < 2; i++)
        good = pipeline_buffer_acquire(pipeline, sizeof(uint16_t) * WIDTH * HEIGHT, &buffers[i], &error);

    for (int frame = 0; good && frame < FRAMES; frame++) {
        grab(buffers[frame % 2]->data, frame);
        const PipelineFrames frames = {
            .size = sizeof frames,
            .pixels = buffers[frame % 2]->data,
            .count = 1,
            .width = WIDTH,
            .height = HEIGHT,
            .type = PIPELINE_UINT16,
            .first_frame = (uint64_t)frame,
        };
        good = pipeline_push(pipeline, &frames, &error) && (frame == 0 || print_next(pipeline, &error));
    }
    good = good && print_next(pipeline, &error);

    pipeline_destroy(pipeline);
    pipeline_buffer_release(buffers[0]);
    pipeline_buffer_release(buffers[1]);
    if (!good)
        (void)fprintf(stderr, "%s\n", error.message);
    return good ? 0 : 1;
}
