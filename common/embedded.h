/* Data files compiled into the program. */
#pragma once

struct embedded_file {
    const char *path; /* below its part's folder, such as "scenarios/basic.yaml" */
    const char *text;
};

/* Each table is sorted by path, and ends with a NULL path. */
extern const struct embedded_file agent_files[], cli_files[], common_files[], coordinator_files[];

/* The text of the file at `path`, or NULL. */
const char *embedded_text(const struct embedded_file *files, const char *path);
