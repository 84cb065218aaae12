#include "common/thread.h"

#include <glib.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

pthread_t thread_start(void *(*run)(void *), void *argument)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        g_error("cannot start a thread: %s", g_strerror(failure));
    return thread;
}

bool cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline)
{
    struct timespec until = {.tv_sec = deadline / G_USEC_PER_SEC, .tv_nsec = deadline % G_USEC_PER_SEC * 1000};
    return pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &until) == 0;
}

void background_start(struct background *background, void *(*run)(void *), void *argument)
{
    background->stop = eventfd(0, EFD_CLOEXEC);
    if (background->stop < 0)
        g_error("cannot make an eventfd");
    background->thread = thread_start(run, argument);
}

void background_stop(struct background *background)
{
    eventfd_write(background->stop, 1);
    pthread_join(background->thread, NULL);
    close(background->stop);
}
