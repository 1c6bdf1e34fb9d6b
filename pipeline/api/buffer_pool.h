// The back end's host memory, kept for reuse: pinning takes far longer than measuring a frame.
#pragma once

#include "pipeline/backend/backend.h"
#include "pipeline/pipeline.h"
#include "platform/thread.h"

typedef struct PooledBuffer PooledBuffer;
struct PooledBuffer {
    union { // first, so that the caller's pointer leads back to the whole
        PipelineResults results;
        PipelineBuffer buffer;
    } view;
    Pipeline *owner;
    void *memory;
    size_t capacity;
    const Backend *backend; // whose memory it is
    bool is_pageable;       // that had none left
    PooledBuffer *copy;     // of its push's pixels, where the options need one
    PooledBuffer *next;
};

// Any thread may use it.
typedef struct {
    Mutex mutex;
    PooledBuffer *spare; // the most recently used first
    size_t spare_bytes;
    size_t lent;
    bool is_closed;
} BufferPool;

void buffer_pool_init(BufferPool *pool);
bool buffer_pool_take(BufferPool *pool, const Backend *backend, size_t bytes, PooledBuffer **pooled,
                      Error *error);
// Each of these two is true if that leaves `pool` closed with nothing lent: the time for buffer_pool_destroy.
bool buffer_pool_give_back(BufferPool *pool, PooledBuffer *pooled);
bool buffer_pool_close(BufferPool *pool);
void buffer_pool_destroy(BufferPool *pool);
