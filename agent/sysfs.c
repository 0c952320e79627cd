#include "agent/sysfs.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"

struct fbw_path_text fbw_system_path(const char *format, ...)
{
    struct fbw_path_text path;
    const char *root = getenv("FLEETBW_SYSROOT");
    int length = snprintf(path.text, sizeof path.text, "%.*s", PATH_MAX / 2, root ? root : "");
    va_list args;
    va_start(args, format);
    vsnprintf(path.text + length, sizeof path.text - (size_t)length, format, args);
    va_end(args);
    return path;
}

struct fbw_path_text fbw_pci_path(const char *address, const char *file)
{
    return fbw_system_path("/sys/bus/pci/devices/%s/%s", address, file);
}

struct fbw_path_text fbw_net_path(const char *interface, const char *file)
{
    return fbw_system_path("/sys/class/net/%s/%s", interface, file);
}

char *fbw_read_line(const char *path)
{
    char *text;
    struct fbw_error ignored;
    if (fbw_read_file(path, 64 << 10, &text, NULL, &ignored) < 0)
        return NULL;
    size_t length = strcspn(text, "\n");
    while (length > 0 && text[length - 1] == ' ')
        length--;
    text[length] = '\0';
    if (length == 0)
        fbw_set_text(&text, NULL);
    return text;
}

double fbw_read_number(const char *path)
{
    char *text = fbw_read_line(path);
    char *end = text;
    double number = text ? strtod(text, &end) : NAN;
    if (end == text)
        number = NAN;
    free(text);
    return number;
}

double fbw_read_keyed_number(const char *path, const char *key)
{
    char *text;
    struct fbw_error ignored;
    if (fbw_read_file(path, 64 << 10, &text, NULL, &ignored) < 0)
        return NAN;
    struct fbw_strings lines = {0};
    fbw_strings_split(&lines, text, "\n");
    double number = NAN;
    for (size_t i = 0; i < lines.count; i++)
        if (fbw_starts_with(lines.items[i], key) && lines.items[i][strlen(key)] == ' ')
            number = strtod(lines.items[i] + strlen(key), NULL);
    fbw_strings_clear(&lines);
    free(text);
    return number;
}

char *fbw_read_link_name(const char *path)
{
    char target[PATH_MAX] = "";
    if (readlink(path, target, sizeof target - 1) < 0)
        return NULL;
    const char *slash = strrchr(target, '/');
    return fbw_strdup(slash ? slash + 1 : target);
}

double fbw_count_oom_kills(void)
{
    return fbw_read_keyed_number(fbw_system_path("/proc/vmstat").text, "oom_kill");
}

static struct fbw_pci_text reformat(const char *text, bool for_nvml)
{
    static const char after[] = "::."; /* The domain, the bus, the device; then the function. */
    struct fbw_pci_text out = {""};
    unsigned parts[sizeof after];
    for (size_t i = 0; i < sizeof after; i++) {
        char *end;
        parts[i] = (unsigned)strtoul(text, &end, 16);
        if (end == text || *end != after[i])
            return out;
        text = end + 1;
    }
    snprintf(out.text, sizeof out.text, for_nvml ? "%08X:%02X:%02X.%X" : "%04x:%02x:%02x.%x",
             parts[0], parts[1] & 0xff, parts[2] & 0x1f, parts[3] & 7);
    return out;
}

struct fbw_pci_text fbw_pci_address(const char *either)
{
    return reformat(either, false);
}

struct fbw_pci_text fbw_pci_bus_id(const char *either)
{
    return reformat(either, true);
}

struct fbw_pci_text fbw_pci_address_at(const char *link)
{
    char folder[PATH_MAX];
    if (!realpath(link, folder))
        return (struct fbw_pci_text){""};
    if (fbw_starts_with(basename(folder), "virtio"))
        *strrchr(folder, '/') = '\0';
    return fbw_pci_address(basename(folder));
}
