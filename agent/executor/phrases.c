#include "agent/executor/phrases.h"

const struct phrases *phrases_of(const ServerInfo *server)
{
    if (server->flavor != FLAVOR__MYSQL)
        return &postgres_phrases;
    return server->mariadb ? &mariadb_phrases : &mysql_phrases;
}
