#include "cli/command.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/judge/form.h"

/* Options match whole. getopt_long would accept abbreviations, which a new option then breaks. */
static const struct fbw_option *find_option(const struct fbw_command *command, const char *word)
{
    if (!fbw_starts_with(word, "--"))
        return NULL;
    size_t length = strcspn(word + 2, "=");
    for (const struct fbw_option *const *option = command->options; *option; option++)
        if (strlen((*option)->name) == length && strncmp((*option)->name, word + 2, length) == 0)
            return *option;
    return NULL;
}

static int refuse_option(const struct fbw_command *command, const char *word, struct fbw_error *err)
{
    const char **names = NULL;
    size_t count = 0;
    for (const struct fbw_option *const *option = command->options; *option; option++)
        *FBW_APPEND(names, count) = (*option)->name;
    const char *start = word + strspn(word, "-");
    char *name = fbw_format("%.*s", (int)strcspn(start, "="), start);
    const char *near = strlen(name) > 2 ? fbw_near_name(name, names, count) : NULL;
    free(name);
    free(names);
    return near ? fbw_fail(err, "unknown option '%.60s'; the nearest valid one is --%s", word, near)
                : fbw_fail(err, "unknown option '%.60s'; see `fleetbw %s --help`", word,
                           command->name);
}

/* Takes the option at `**argv`, stepping onto its value if that is the next word. */
static int take_option(const struct fbw_command *command, char *const **argv, struct fbw_args *args,
                       struct fbw_error *err)
{
    const char *word = **argv;
    const struct fbw_option *option = find_option(command, word);
    if (!option)
        return refuse_option(command, word, err);

    const char *equals = strchr(word, '=');
    const char *value = equals ? equals + 1 : "";
    if (!option->value && equals)
        return fbw_fail(err, "--%s takes no value", option->name);
    if (option->value && !equals && (*argv)[1] && !fbw_starts_with((*argv)[1], "--"))
        value = *++*argv;
    if (option->value && !*value)
        return fbw_fail(err, "--%s needs a value: %s", option->name, option->value);
    *FBW_APPEND(args->given, args->given_count) = (struct fbw_given){option, value};
    return 0;
}

static int take_operand_as_option(const struct fbw_option *option, struct fbw_args *args,
                                  struct fbw_error *err)
{
    if (!option || args->operands.count == 0)
        return 0;
    if (args->operands.count + fbw_arg_given(args, option) > 1 || !*args->operands.items[0])
        return fbw_fail(err, "name one %s, as a path or with --%s", option->name, option->name);
    *FBW_APPEND(args->given, args->given_count) =
        (struct fbw_given){option, args->operands.items[0]};
    return 0;
}

int fbw_args_parse(const struct fbw_command *command, char *const *argv, struct fbw_args *args,
                   struct fbw_error *err)
{
    *args = (struct fbw_args){0};
    for (bool options_ended = false; *argv; argv++) {
        if (options_ended || **argv != '-') {
            if (!command->operands)
                return fbw_fail(err, "unexpected '%.60s'; see `fleetbw %s --help`", *argv,
                                command->name);
            fbw_strings_add(&args->operands, *argv);
        } else if (strcmp(*argv, "--") == 0) {
            options_ended = true;
        } else if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0) {
            args->wants_help = true;
        } else if (take_option(command, &argv, args, err) < 0) {
            return -1;
        }
    }
    fbw_site_file_load(&args->site_file);
    return take_operand_as_option(command->operand_option, args, err);
}

void fbw_args_clear(struct fbw_args *args)
{
    fbw_site_file_clear(&args->site_file);
    free(args->given);
    fbw_strings_clear(&args->operands);
}

static const char *typed_value(const struct fbw_args *args, const struct fbw_option *option)
{
    for (size_t i = args->given_count; i-- > 0;)
        if (args->given[i].option == option)
            return args->given[i].value;
    return NULL;
}

static const char *users_value(const struct fbw_args *args, const struct fbw_option *option)
{
    const char *typed = typed_value(args, option);
    if (typed)
        return typed;
    const char *inherited = option->variable ? getenv(option->variable) : NULL;
    return inherited && *inherited ? inherited : NULL;
}

int fbw_arg_check_source(const struct fbw_args *args, const struct fbw_option *option,
                         struct fbw_error *err)
{
    if (option->in_site_file && args->site_file.error && !users_value(args, option))
        return fbw_fail(err, "%s", args->site_file.error);
    return 0;
}

const char *fbw_arg(const struct fbw_args *args, const struct fbw_option *option)
{
    const char *value = users_value(args, option);
    if (!value && option->in_site_file)
        value = fbw_site_file_value(&args->site_file, option->name);
    return value ? value : option->fallback;
}

bool fbw_arg_given(const struct fbw_args *args, const struct fbw_option *option)
{
    return typed_value(args, option) != NULL;
}

int fbw_arg_choice(const struct fbw_args *args, const struct fbw_option *option, int *choice,
                   struct fbw_error *err)
{
    const char *value = fbw_arg(args, option);
    if (!value)
        return 0;
    struct fbw_strings choices = {0};
    fbw_strings_split(&choices, option->value, "|");
    char *what = fbw_format("--%s", option->name);
    int status =
        fbw_choose(what, value, (const char *const *)choices.items, choices.count, choice, err);
    free(what);
    fbw_strings_clear(&choices);
    return status;
}

static int name_failure(int status, const struct fbw_option *option, struct fbw_error *err)
{
    return status < 0 ? fbw_fail_in(err, "--%s", option->name) : 0;
}

int fbw_arg_integer(const struct fbw_args *args, const struct fbw_option *option, long least,
                    long most, long *value, struct fbw_error *err)
{
    const char *text = fbw_arg(args, option);
    return text ? name_failure(fbw_parse_integer(text, least, most, value, err), option, err) : 0;
}

int fbw_arg_age(const struct fbw_args *args, const struct fbw_option *option, double *age_s,
                struct fbw_error *err)
{
    const char *text = fbw_arg(args, option);
    return text ? name_failure(fbw_parse_age(text, age_s, err), option, err) : 0;
}

int fbw_arg_hosts(const struct fbw_args *args, const struct fbw_option *option,
                  struct fbw_strings *hosts, struct fbw_error *err)
{
    const char *text = fbw_arg(args, option);
    return text ? name_failure(fbw_hostlist_expand(text, hosts, err), option, err) : 0;
}
