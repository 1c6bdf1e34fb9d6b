#include "pipeline/engine/stack_noise.h"

#include "pipeline/plan/nlm_arguments.h"
#include "pipeline/plan/noise_estimate.h"

#include <stdlib.h>

// Frames in GPU memory are fetched as their gray values.
static bool survey_on_gpu(Engine *engine, const Batch *whole, NoiseSurvey *survey, Error *error) {
    const FrameFormat *format = &whole->frames.format;
    const Plan plain = {.format = {format->width, format->height, SAMPLE_F32, 1, INFINITY, MOSAIC_NONE}};
    float *gray = malloc(frame_bytes(&plain.format));
    Measuring unfiltered = {0};
    Batch batch = *whole;
    batch.plan.measuring = &unfiltered;
    batch.only_images = batch.staged = true;
    batch.images_on_gpu = false;
    batch.images[IMAGE_DENOISED] = NULL;
    BackendSlot slot = {.backend = engine_home_gpu(engine)};
    bool ok = gray || FAIL_NO_MEMORY(error);
    for (size_t frame = 0; ok && frame < whole->frames.count && !noise_survey_is_done(survey); frame++) {
        Batch part = batch_part(&batch, frame, 1);
        part.images[IMAGE_GRAY] = gray;
        ok = backend_submit(&slot, &part, error) && backend_finish(&slot, part.thread, error);
        if (ok)
            noise_survey_add(survey, &plain, gray, frame_row_bytes(&plain.format));
    }
    backend_close_slot(&slot);
    free(gray);
    return ok;
}

bool take_as_stack(Engine *engine, Batch *whole, NoiseLaw *noise, Error *error) {
    const Frames *frames = &whole->frames;
    if (whole->plan.measuring->filter != FILTER_NLM || frames->neighbours.period)
        return true;
    *noise = (NoiseLaw){.deviation = whole->plan.measuring->noise.deviation};
    whole->frames.neighbours = (Neighbourhood){.period = 1, .noise = noise};
    if (!nlm_needs_noise(whole->plan.measuring))
        return true;
    NoiseSurvey *survey = noise_survey_create(whole->plan.measuring);
    if (!survey)
        return FAIL_NO_MEMORY(error);
    const bool ok = !frames->on_gpu || survey_on_gpu(engine, whole, survey, error);
    for (size_t i = 0; !frames->on_gpu && i < frames->count && !noise_survey_is_done(survey); i++)
        noise_survey_add(survey, &whole->plan, (const char *)frames->pixels + i * frames->frame_pitch,
                         frames->row_pitch);
    *noise = noise_survey_result(survey);
    free(survey);
    return ok;
}
