#include "platform/machine.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { LONGEST_LINE = 4096, BLOCK_BYTES = 512 };

// Copies the rest of the file's first line that holds `key`, without the separator after it.
static bool find_line(const char *path, const char *key, char *rest, size_t size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[LONGEST_LINE];
    const char *found = NULL;
    while (!found && fgets(line, sizeof line, file))
        found = strstr(line, key);
    fclose(file);
    if (found && rest) {
        found += strlen(key);
        found += strspn(found, " \t:=\"");
        snprintf(rest, size, "%.*s", (int)strcspn(found, "\"\n"), found);
    }
    return found != NULL;
}

static bool mentions(const char *path, const char *text) {
    return find_line(path, text, NULL, 0);
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

static void read_numa(MachineFacts *facts) {
    int nodes = 0;
    for (char path[64]; snprintf(path, sizeof path, "/sys/devices/system/node/node%d", nodes), exists(path);)
        nodes++;
    unsigned core = 0, node = 0;
    facts->numa_nodes = nodes > 0 ? (double)nodes : NAN;
    facts->numa_node = syscall(SYS_getcpu, &core, &node, NULL) == 0 ? (double)node : NAN;
}

static void read_power(MachineFacts *facts) {
    // Where the processor picks its own frequency, the governor is always "powersave" and says nothing.
    if (!find_line("/sys/devices/system/cpu/cpu0/cpufreq/energy_performance_preference", "",
                   facts->power_plan, sizeof facts->power_plan))
        find_line("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "", facts->power_plan,
                  sizeof facts->power_plan);
    const char *battery = "/sys/class/power_supply/BAT0/status";
    if (exists(battery))
        facts->on_battery = answer(mentions(battery, "Discharging"));
}

MachineFacts machine_facts(void) {
    MachineFacts facts = {.is_wine = ANSWER_NO};
    struct utsname system;
    if (uname(&system) == 0) {
        char distribution[56] = "";
        find_line("/etc/os-release", "PRETTY_NAME", distribution, sizeof distribution);
        snprintf(facts.os, sizeof facts.os, "%.63s", system.sysname);
        snprintf(facts.os_version, sizeof facts.os_version, "%s%s%.64s", distribution,
                 *distribution ? ", " : "", system.release);
        facts.is_wsl = answer(strcasestr(system.release, "microsoft") || exists("/dev/dxg"));
    }
    find_line("/proc/cpuinfo", "model name", facts.cpu_model, sizeof facts.cpu_model);
    facts.logical_cores = (double)sysconf(_SC_NPROCESSORS_ONLN);
    facts.memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    facts.in_container = answer(exists("/.dockerenv") || exists("/run/.containerenv") ||
                                exists("/.singularity.d") || getenv("KUBERNETES_SERVICE_HOST"));
    if (mentions("/proc/cpuinfo", "flags")) // x86 only
        facts.is_virtual = answer(mentions("/proc/cpuinfo", " hypervisor"));
    if (exists("/proc/self/maps"))
        facts.has_profiler = answer(mentions("/proc/self/maps", "libcupti"));
    read_numa(&facts);
    read_power(&facts);
    return facts;
}

// A line of /proc/stat: cpuN user nice system idle iowait irq softirq steal
static double busy_ticks(char *fields) {
    enum { IDLE = 3, IOWAIT = 4, FIELDS = 8 };
    double busy = 0;
    for (int field = 0; field < FIELDS; field++) {
        const unsigned long long ticks = strtoull(fields, &fields, 10);
        busy += field == IDLE || field == IOWAIT ? 0 : (double)ticks;
    }
    return busy;
}

static double our_cores_busy_seconds(void) {
    cpu_set_t mask[8];
    FILE *file = sched_getaffinity(0, sizeof mask, mask) == 0 ? fopen("/proc/stat", "re") : NULL;
    if (!file)
        return NAN;
    double ticks = 0;
    for (char line[LONGEST_LINE]; fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0;) {
        char *fields = NULL;
        if (line[3] != ' ' && CPU_ISSET_S(strtoul(line + 3, &fields, 10), sizeof mask, mask) && fields)
            ticks += busy_ticks(fields);
    }
    fclose(file);
    return ticks > 0 ? ticks / (double)sysconf(_SC_CLK_TCK) : NAN; // some sandboxes show only zeros
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

MachineLoad machine_load(void) {
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) != 0)
        return (MachineLoad){NAN, NAN, NAN};
    return (MachineLoad){seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), our_cores_busy_seconds(),
                         (double)usage.ru_inblock * BLOCK_BYTES};
}

void machine_evict_file(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    fdatasync(file); // pages that are not yet written would stay
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    close(file);
}

int machine_process_id(void) {
    return getpid();
}
