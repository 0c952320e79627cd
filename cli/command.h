/* A command is one row: parsing, help, the man page and shell completion all read it. */
#ifndef FBW_COMMAND_H
#define FBW_COMMAND_H

#include "cli/site_file.h"
#include "common/text.h"

/* Verdicts give 0 to 3. The rest follow sysexits.h. */
enum {
    FBW_EXIT_USAGE = 64,
    FBW_EXIT_INPUT = 65,       /* Input that cannot be used at all. */
    FBW_EXIT_UNAVAILABLE = 69, /* A busy port, or a missing launcher or program. */
    FBW_EXIT_OUTPUT = 73,      /* The store or standard output cannot be written. */
};

struct fbw_option {
    const char *name;
    const char *value; /* NULL for a switch. "a|b" lists choices; DIR and FILE complete as paths. */
    const char *help;
    const char *variable; /* The environment variable that stands in for it. */
    bool in_site_file;    /* fleetbw.conf stands in for that in turn. */
    const char *fallback;
};

struct fbw_args;

struct fbw_command {
    const char *name;
    const char *operands;                    /* Such as "PATH..."; NULL if it takes none. */
    const struct fbw_option *operand_option; /* If set, its one operand is a value for this. */
    const char *summary;
    const char *description;                 /* Paragraphs, separated by newlines. */
    const struct fbw_option *const *options; /* Ended by NULL. */
    /* Returns the exit status. From FBW_EXIT_USAGE up, `err` says why and main prints it. */
    int (*run)(const struct fbw_args *args, struct fbw_error *err);
};

struct fbw_given {
    const struct fbw_option *option;
    const char *value; /* "" for a switch. */
};

struct fbw_args {
    struct fbw_given *given; /* In the order typed; an option may repeat. */
    size_t given_count;
    struct fbw_strings operands;
    struct fbw_site_file site_file;
    bool wants_help;
};

/* `argv` holds what follows the command's name. The args borrow from it. */
int fbw_args_parse(const struct fbw_command *command, char *const *argv, struct fbw_args *args,
                   struct fbw_error *err);
void fbw_args_clear(struct fbw_args *args);

/* Fails if the site's file cannot be used and the option's value would have come from it. */
int fbw_arg_check_source(const struct fbw_args *args, const struct fbw_option *option,
                         struct fbw_error *err);

/* The last value typed, else the variable's, else the site's, else the fallback, which may be NULL.
 */
const char *fbw_arg(const struct fbw_args *args, const struct fbw_option *option);
bool fbw_arg_given(const struct fbw_args *args, const struct fbw_option *option);

/* These leave the output as it was if the option has no value, and name the option on failure. A
 * choice is a place in the option's "a|b|c". */
int fbw_arg_choice(const struct fbw_args *args, const struct fbw_option *option, int *choice,
                   struct fbw_error *err);
int fbw_arg_integer(const struct fbw_args *args, const struct fbw_option *option, long least,
                    long most, long *value, struct fbw_error *err);
int fbw_arg_age(const struct fbw_args *args, const struct fbw_option *option, double *age_s,
                struct fbw_error *err);
int fbw_arg_hosts(const struct fbw_args *args, const struct fbw_option *option,
                  struct fbw_strings *hosts, struct fbw_error *err);

/* Leaves a message in `err`, and is worth that exit status. */
#define fbw_exit_with(status, err, ...) (fbw_error_set((err), __VA_ARGS__), (status))

#endif
