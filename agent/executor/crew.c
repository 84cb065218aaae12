#include "agent/executor/crew.h"

#include <malloc.h>

#include "agent/executor/runner.h"
#include "agent/node/cluster.h"
#include "common/thread.h"

enum { POLL_MS = 10, IDLE_ACTIONS = 100, ACTION_BYTES = 24 * 1024 };

enum worker_state {
    WORKING,
    AWAY,     /* its node does not run */
    EXCUSED,  /* its node lacks the epoch's schema */
    FINISHED, /* it has done its share of the epoch, or of the step */
};

struct worker {
    struct crew *crew;
    size_t index;
    const struct workload_worker *plan;
    struct runner *runner;
    struct arena *arena; /* for one action */
    pthread_t thread;
    bool counts;              /* the others wait for it */
    _Atomic uint64_t actions; /* in this step */
    int64_t due;              /* when its next action may start, if it has a rate */
    enum worker_state state;  /* under the crew's lock */
};

struct crew {
    struct execution *execution;
    struct epochs *epochs;
    struct worker *workers;
    size_t n_workers;
    const WorkloadStep *step;
    pthread_t conductor;
    atomic_bool round_over;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    int64_t began;  /* when the step's clock started; 0 while the first epoch is being made */
    bool finishing; /* no step will run before this one has ended */
    bool ended;
    size_t n_threads; /* of workers, that have not ended */
    uint64_t turns_asked, turns_done;
};

struct crew *crew_new(struct execution *execution, struct epochs *epochs)
{
    const struct workload *workload = &execution->workload;
    mallopt(M_ARENA_MAX, (int)g_get_num_processors()); /* each further heap would hold free memory of its own */
    struct crew *crew = g_new(struct crew, 1);
    *crew = (struct crew){.execution = execution,
                          .epochs = epochs,
                          .workers = g_new0(struct worker, workload->n_workers),
                          .n_workers = workload->n_workers,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER};
    bool all_have_rates = true;
    for (size_t i = 0; i < crew->n_workers; i++)
        all_have_rates &= workload->workers[i].group->rate > 0;
    for (size_t i = 0; i < crew->n_workers; i++) {
        const struct workload_worker *plan = &workload->workers[i];
        crew->workers[i] = (struct worker){.crew = crew,
                                           .index = i,
                                           .plan = plan,
                                           .runner = runner_new(execution, plan->name, plan->group->node, i),
                                           .arena = arena_with_room(ACTION_BYTES),
                                           .counts = all_have_rates || !plan->group->rate};
    }
    return crew;
}

void crew_free(struct crew *crew)
{
    for (size_t i = 0; i < crew->n_workers; i++) {
        runner_free(crew->workers[i].runner);
        arena_free(crew->workers[i].arena);
    }
    g_free(crew->workers);
    g_free(crew);
}

void crew_take_turn(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    for (uint64_t turn = crew->turns_asked++; turn != crew->turns_done;)
        pthread_cond_wait(&crew->changed, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

void crew_end_turn(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->turns_done++;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
}

void crew_settle(struct crew *crew)
{
    for (size_t i = 0; i < crew->n_workers; i++)
        runner_settle(crew->workers[i].runner);
}

static void set_state(struct worker *worker, enum worker_state state)
{
    struct crew *crew = worker->crew;
    pthread_mutex_lock(&crew->lock);
    worker->state = state;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
}

/* False if the round is over. */
static bool rest_until(struct crew *crew, int64_t time)
{
    pthread_mutex_lock(&crew->lock);
    while (!crew->round_over && cond_wait_until(&crew->changed, &crew->lock, time))
        continue;
    pthread_mutex_unlock(&crew->lock);
    return !crew->round_over;
}

static int64_t in_ms(int64_t ms)
{
    return g_get_monotonic_time() + ms * 1000;
}

/* Time that was lost while an epoch turned over is made up for, but no more than a second of it. */
static bool await_turn(struct worker *worker)
{
    uint32_t rate = worker->plan->group->rate;
    if (!rate)
        return true;
    int64_t due = worker->due ? MAX(worker->due, in_ms(-1000)) : in_ms(0);
    if (!rest_until(worker->crew, due))
        return false;
    worker->due = due + G_USEC_PER_SEC / rate;
    return true;
}

static bool await_node(struct worker *worker)
{
    if (runner_connect(worker->runner))
        return true;
    struct crew *crew = worker->crew;
    bool connected = false;
    while (!connected) {
        const struct node *node = cluster_node(crew->execution->cluster, worker->plan->group->node);
        set_state(worker, node && node_state(node) == NODE_RUNNING ? WORKING : AWAY);
        if (!rest_until(crew, in_ms(POLL_MS)))
            return false;
        connected = runner_connect(worker->runner);
    }
    set_state(worker, WORKING);
    return true;
}

/* Returns the number of its operations. */
static size_t act(struct worker *worker, struct epoch *epoch)
{
    journal_next_action(worker->crew->execution->journal, worker->index);
    struct script action = epoch_next_action(epoch, worker->index, worker->arena);
    for (size_t i = 0; i < action.n_operations; i++)
        runner_run(worker->runner, action.operations[i], (int32_t)i);
    runner_end_action(worker->runner);
    arena_reset(worker->arena);
    worker->actions++;
    return action.n_operations;
}

static bool has_done_step(const struct worker *worker)
{
    uint64_t quota = worker->crew->step->actions;
    return quota && worker->actions >= quota;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct crew *crew = worker->crew;
    struct epoch *epoch = epochs_current(crew->epochs);
    for (unsigned idle = 0; !crew->round_over && !execution_halted(crew->execution);) {
        if (has_done_step(worker) || epoch_worker_done(epoch, worker->index)) {
            set_state(worker, FINISHED);
            break;
        }
        if (!await_turn(worker) || !await_node(worker))
            break;
        idle = act(worker, epoch) ? 0 : idle + 1;
        if (idle > IDLE_ACTIONS && !crew->step->actions)
            rest_until(crew, in_ms(1));
    }
    runner_end_action(worker->runner);
    session_leave_transaction(runner_session(worker->runner));
    pthread_mutex_lock(&crew->lock);
    crew->n_threads--;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* The functions from here to `conduct` that take a const crew are called under its lock. */

static bool time_is_up(const struct crew *crew)
{
    uint64_t duration_ms = crew->step->duration_ms;
    return execution_halted(crew->execution) ||
           (duration_ms && crew->began && in_ms(0) - crew->began >= (int64_t)duration_ms * 1000);
}

/* One that is away notices only at its next poll that its node is back. */
static enum worker_state state_of(const struct worker *worker)
{
    const struct node *node = cluster_node(worker->crew->execution->cluster, worker->plan->group->node);
    return worker->state == AWAY && node && node_state(node) == NODE_RUNNING ? WORKING : worker->state;
}

static size_t count_workers(const struct crew *crew, enum worker_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < crew->n_workers; i++)
        count += crew->workers[i].counts && state_of(&crew->workers[i]) == state;
    return count;
}

/* Only a step could change that, and none will come. */
static bool stuck_for_good(const struct crew *crew)
{
    return crew->finishing && !execution_can_commit(crew->execution) && !crew->step->duration_ms;
}

/* A replica that is away holds up nobody, but the primary is waited for. */
static bool round_is_done(const struct crew *crew)
{
    if (time_is_up(crew) || stuck_for_good(crew))
        return true;
    if (count_workers(crew, WORKING))
        return false;
    if (!count_workers(crew, AWAY))
        return true;
    if (count_workers(crew, FINISHED) && execution_can_commit(crew->execution))
        return true;
    return crew->finishing && !crew->step->duration_ms;
}

static bool step_is_done(const struct crew *crew)
{
    if (time_is_up(crew) || stuck_for_good(crew) || (!crew->step->duration_ms && !crew->step->actions))
        return true;
    for (size_t i = 0; i < crew->n_workers; i++) {
        const struct worker *worker = &crew->workers[i];
        if (worker->counts && worker->state == FINISHED && !has_done_step(worker))
            return false;
    }
    return true;
}

/* Returns whether the step goes on. */
static bool run_round(struct crew *crew)
{
    crew->round_over = false;
    pthread_mutex_lock(&crew->lock);
    if (!crew->began)
        crew->began = in_ms(0);
    for (size_t i = 0; i < crew->n_workers; i++) {
        struct worker *worker = &crew->workers[i];
        worker->state = epochs_reached(crew->epochs, worker->plan->group->node) ? WORKING : EXCUSED;
        if (worker->state == WORKING) {
            worker->thread = thread_start(work, worker);
            crew->n_threads++;
        }
    }
    while (!round_is_done(crew))
        cond_wait_until(&crew->changed, &crew->lock, in_ms(POLL_MS));
    crew->round_over = true;
    pthread_cond_broadcast(&crew->changed);
    while (crew->n_threads) {
        crew->execution->winding_down = time_is_up(crew) || stuck_for_good(crew);
        cond_wait_until(&crew->changed, &crew->lock, in_ms(POLL_MS));
    }
    bool goes_on = !step_is_done(crew);
    pthread_mutex_unlock(&crew->lock);

    for (size_t i = 0; i < crew->n_workers; i++)
        if (epochs_reached(crew->epochs, crew->workers[i].plan->group->node))
            pthread_join(crew->workers[i].thread, NULL);
    crew->execution->winding_down = false;
    return goes_on;
}

/* Takes a turn at a time when the epoch can turn over, or returns false if the step ends first. */
static bool await_steady_nodes(struct crew *crew)
{
    for (;;) {
        crew_take_turn(crew);
        pthread_mutex_lock(&crew->lock);
        bool too_late = time_is_up(crew);
        bool no_more_steps = crew->finishing;
        pthread_mutex_unlock(&crew->lock);
        if (!too_late && epochs_can_turn(crew->execution))
            return true;
        crew_end_turn(crew);
        if (too_late || no_more_steps || !execution_sleep(crew->execution, POLL_MS))
            return false;
    }
}

static bool prepare_round(struct crew *crew, bool turn_over)
{
    if (!turn_over) {
        crew_take_turn(crew);
    } else if (await_steady_nodes(crew)) {
        crew_settle(crew);
        epochs_turn(crew->epochs);
    } else {
        return false;
    }
    if (!execution_halted(crew->execution)) {
        epoch_set_weights(epochs_current(crew->epochs), crew->step->weights, crew->step->n_weights);
        journal_set_weights(crew->execution->journal, crew->step);
        epochs_spread(crew->epochs);
    }
    crew_end_turn(crew);
    return !execution_halted(crew->execution);
}

static void *conduct(void *argument)
{
    struct crew *crew = argument;
    for (bool turn_over = !epochs_current(crew->epochs); prepare_round(crew, turn_over) && run_round(crew);)
        turn_over = true;
    execution_end_workload(crew->execution);
    pthread_mutex_lock(&crew->lock);
    crew->ended = true;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

void crew_start(struct crew *crew, const WorkloadStep *step)
{
    crew->step = step;
    crew->began = 0;
    crew->finishing = crew->ended = false;
    for (size_t i = 0; i < crew->n_workers; i++) {
        crew->workers[i].actions = 0;
        crew->workers[i].due = 0;
    }
    execution_begin_workload(crew->execution);
    crew->conductor = thread_start(conduct, crew);
}

static double progress(const struct crew *crew)
{
    const WorkloadStep *step = crew->step;
    double by_time = step->duration_ms ? (double)(in_ms(0) - crew->began) / 1000 / (double)step->duration_ms : 0;
    uint64_t most = 0;
    for (size_t i = 0; i < crew->n_workers; i++)
        if (crew->workers[i].counts)
            most = MAX(most, crew->workers[i].actions);
    return MAX(by_time, step->actions ? (double)most / (double)step->actions : 0);
}

bool crew_await_progress(struct crew *crew, double fraction)
{
    pthread_mutex_lock(&crew->lock);
    while (!crew->ended && !(crew->began && progress(crew) >= fraction)) {
        bool clock_runs = crew->began && crew->step->duration_ms;
        bool nobody_works = crew->began && count_workers(crew, AWAY) && !count_workers(crew, WORKING);
        if (!clock_runs && (nobody_works || !epochs_can_turn(crew->execution)))
            break;
        cond_wait_until(&crew->changed, &crew->lock, in_ms(POLL_MS));
    }
    bool runs = !crew->ended;
    pthread_mutex_unlock(&crew->lock);
    return runs;
}

void crew_finish(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->finishing = true;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
    pthread_join(crew->conductor, NULL);
    crew_settle(crew);
    epochs_check_settings(crew->execution);
}
