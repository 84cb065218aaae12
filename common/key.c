#include "common/key.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zmq.h>

#define GROUP "squall key"
#define BOM "\xef\xbb\xbf"

enum { KEY_FORMAT = 1, KEY_FILE_LIMIT = 16384 };

struct key key_new(const char *name, const char *role, const struct key *coordinator)
{
    struct key key = {0};
    g_strlcpy(key.name, name, sizeof key.name);
    g_strlcpy(key.role, role, sizeof key.role);
    if (zmq_curve_keypair(key.public_key, key.secret_key) != 0)
        g_error("libzmq was built without CURVE");
    memcpy(key.coordinator_key, (coordinator ? coordinator : &key)->public_key, KEY_TEXT_SIZE);
    return key;
}

char *key_format(const struct key *key)
{
    return g_strdup_printf("# Keep this file secret.\n[" GROUP "]\nformat=%d\nname=%s\nrole=%s\nsecret=%s\n"
                           "coordinator=%s\n",
                           KEY_FORMAT, key->name, key->role, key->secret_key, key->coordinator_key);
}

static bool read_field(GKeyFile *file, const char *name, char *value, size_t size, struct error *err)
{
    g_autofree char *text = g_key_file_get_value(file, GROUP, name, NULL);
    return (text && g_strlcpy(value, g_strstrip(text), size) < size) ||
           error_set(err, "its \"%s\" is missing or damaged", name);
}

static bool read_curve_key(GKeyFile *file, const char *name, char *value, struct error *err)
{
    uint8_t bytes[32];
    return read_field(file, name, value, KEY_TEXT_SIZE, err) &&
           ((strlen(value) == KEY_TEXT_SIZE - 1 && zmq_z85_decode(bytes, value)) ||
            error_set(err, "its \"%s\" is damaged", name));
}

bool key_parse(const char *text, struct key *key, struct error *err)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    text += g_str_has_prefix(text, BOM) ? strlen(BOM) : 0;
    /* GLib's own message would quote the line, which may hold the secret. */
    if (!g_key_file_load_from_data(file, text, strlen(text), 0, NULL) || !g_key_file_has_group(file, GROUP))
        return error_set(err, "it is no key file from `squall grant`");
    int format = g_key_file_get_integer(file, GROUP, "format", NULL);
    if (format != KEY_FORMAT)
        return error_set(err, "it has format %d, and this Squall reads %d", format, KEY_FORMAT);
    return read_field(file, "name", key->name, sizeof key->name, err) &&
           read_field(file, "role", key->role, sizeof key->role, err) &&
           read_curve_key(file, "secret", key->secret_key, err) &&
           read_curve_key(file, "coordinator", key->coordinator_key, err) &&
           zmq_curve_public(key->public_key, key->secret_key) == 0;
}

bool key_read(const char *path, struct key *key, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_errno(err, "cannot read %s", path);
    char text[KEY_FILE_LIMIT] = "";
    struct stat status;
    bool exposed = fstat(fileno(file), &status) == 0 && (status.st_mode & S_IROTH);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    if (!key_parse(text, key, err))
        return error_wrap(err, "%s", path);
    if (exposed)
        fprintf(stderr, "squall: every user can read %s; run chmod 600 on it\n", path);
    return true;
}

bool key_name_valid(const char *name)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.@-");
    return length > 0 && length < KEY_NAME_SIZE && !name[length];
}
