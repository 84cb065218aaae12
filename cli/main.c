#include <stdio.h>

int main(void)
{
    puts("squall " SQUALL_VERSION);
    return 0;
}
