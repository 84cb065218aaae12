#include "cli/inquiry.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/keeper.h"
#include "agent/trial/recorder.h"

/* In memory that the job shares with its caller. */
struct errand {
    struct inquiry inquiry;
    struct error err;
};

static bool can_read(const struct installs *installs, struct error *err)
{
    for (size_t i = 0; i < installs->n_items; i++)
        if (access(installs->items[i]->program, R_OK | X_OK) != 0)
            return error_set(
                err,
                "servers run as an unprivileged user, who cannot read %s; move it, or name its owner in SQUALL_USER",
                installs->items[i]->folder);
    return true;
}

static int inquire(const struct keeper_folders *folders, void *data)
{
    struct inquiry *inquiry = &((struct errand *)data)->inquiry;
    struct error *err = &((struct errand *)data)->err;
    if (!can_read(&inquiry->host.installs, err))
        return STATUS_USAGE;
    if (!inquiry->spec)
        return STATUS_CLEAN;
    inquiry->host.scratch_folder = folders->scratch;
    inquiry->host.trial_folder = folders->output;
    inquiry->host.template_folder = folders->templates;

    enum exit_status status = STATUS_UNABLE;
    struct recorder *recorder = recorder_new(&inquiry->host);
    struct cluster *cluster = cluster_new(inquiry->spec, NULL, &inquiry->host, recorder, err);
    if (cluster) {
        status = inquiry->answer ? inquiry->answer(inquiry, cluster, err) : STATUS_CLEAN;
        cluster_free(cluster);
    } else if (err->subject) {
        origins_locate(inquiry->origins, NULL, err);
        status = STATUS_USAGE;
    }
    recorder_free(recorder);
    if (status < STATUS_USAGE && (fflush(stdout) != 0 || ferror(stdout))) {
        error_errno(err, "cannot write the output");
        status = STATUS_UNABLE;
    }
    return (int)status;
}

enum exit_status inquiry_run(const struct inquiry *inquiry, int timeout_ms, struct error *err)
{
    struct errand *errand = mmap(NULL, sizeof *errand, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (errand == MAP_FAILED) {
        error_errno(err, "cannot start a process");
        return STATUS_UNABLE;
    }
    errand->inquiry = *inquiry;
    struct keeper keeper;
    int status = keeper_start(&(struct keeper_job){.run = inquire, .data = errand}, &keeper, &errand->err)
                     ? keeper_finish(&keeper, timeout_ms)
                     : STATUS_UNABLE;
    if (status > STATUS_UNABLE)
        error_set(err, "Squall's own process ended with status %d", status);
    else if (status >= STATUS_USAGE)
        *err = errand->err;
    munmap(errand, sizeof *errand);
    return (enum exit_status)MIN(status, STATUS_UNABLE);
}
