/* What a job's processes leave behind when they are killed. */
#pragma once

/* Kills and reaps every descendant of this process, which is a subreaper, and removes their shared memory. */
void leftovers_end_descendants(void);
/* Removes a scratch folder, and the shared memory of the dead servers whose data is in it. */
void leftovers_remove_scratch(const char *folder);
