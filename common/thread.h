/* Small additions to pthreads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The new thread takes no asynchronous signals. Failing to start one aborts, as running out of memory does. */
pthread_t thread_start(void *(*run)(void *), void *argument);
/* `deadline` is in the microseconds of g_get_monotonic_time. False if it has passed. */
bool cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline);

/* A thread that runs until `stop` is readable. */
struct background {
    pthread_t thread;
    int stop;
};

void background_start(struct background *background, void *(*run)(void *), void *argument);
void background_stop(struct background *background);
