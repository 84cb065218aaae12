/* Small additions to pthreads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The new thread takes no asynchronous signals. Failing to start one aborts, as running out of memory does. */
pthread_t thread_start(void *(*run)(void *), void *argument);
/* `deadline` is in the microseconds of g_get_monotonic_time. False if it has passed. */
bool cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline);
