/* fleetbw waive */
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "common/clock.h"
#include "common/date.h"
#include "common/edit.h"
#include "common/file.h"
#include "common/memory.h"
#include "coordinator/judge/policy_edit.h"
#include "coordinator/judge/policy_review.h"
#include "coordinator/judge/settings.h"
#include "coordinator/query/cards.h"
#include "coordinator/view/view.h"

static const struct fbw_option option_hosts = {
    .name = "hosts",
    .value = "LIST",
    .help = "Waive findings of these hosts; may be repeated",
};

static const struct fbw_option option_gpu = {
    .name = "gpu",
    .value = "CARD",
    .help = "Waive findings of this card, wherever it is: a UUID, a serial or HOST:INDEX",
};

static const struct fbw_option option_port = {
    .name = "port",
    .value = "NAME",
    .help = "Waive findings of this network port, such as mlx5_1:1",
};

static const struct fbw_option option_switch = {
    .name = "switch",
    .value = "NAME",
    .help = "Waive findings of this leaf switch",
};

static const struct fbw_option option_code = {
    .name = "code",
    .value = "CODE",
    .help = "Waive findings with this code; may be repeated",
};

static const struct fbw_option option_reason = {
    .name = "reason",
    .value = "TEXT",
    .help = "Why; reports show it beside the finding",
};

static const struct fbw_option option_expires = {
    .name = "expires",
    .value = "WHEN",
    .help = "The waiver's last day, such as 2027-01-31, or how long it lasts, such as 14d",
};

static const struct fbw_option option_force = {
    .name = "force",
    .help = "Add it even if the store has no such host, card, port or switch",
};

/* One value, a list of several, or NULL. */
static json_t *values_of(const struct fbw_args *args, const struct fbw_option *option)
{
    json_t *list = json_array();
    FBW_EACH (given, args->given, args->given_count)
        if (given->option == option)
            json_array_append_new(list, fbw_json_text(given->value));
    json_t *values = json_incref(json_array_size(list) > 1 ? list : json_array_get(list, 0));
    json_decref(list);
    return values;
}

static int put_expiry(json_t *waiver, const char *typed, struct fbw_error *err)
{
    double length_s;
    time_t when;
    struct fbw_error cause;
    bool is_length = fbw_parse_age(typed, &length_s, err) == 0;
    if (is_length)
        when = time(NULL) + (time_t)length_s;
    else if (fbw_parse_written_time(typed, &when, &cause) < 0)
        return fbw_fail(err, "--expires: %s; or give a length such as 14d or 12w", cause.text);
    struct fbw_time_text stamp = fbw_format_time(when);
    if (!is_length && !strchr(typed, ':'))
        stamp.text[strcspn(stamp.text, "T")] = '\0';
    return json_object_set_new(waiver, "expires", json_string(stamp.text));
}

static void put_author(json_t *waiver)
{
    const struct passwd *user = getpwuid(getuid());
    const char *name = getenv("SUDO_USER");
    char *comment = fbw_format("Added by %s on %.10s",
                               name   ? name
                               : user ? user->pw_name
                                      : "someone",
                               fbw_format_time(time(NULL)).text);
    fbw_json_put(waiver, "comment", fbw_json_text(comment));
    free(comment);
}

static int compose(const struct fbw_args *args, json_t *waiver, struct fbw_error *err)
{
    fbw_json_put(waiver, "hosts", values_of(args, &option_hosts));
    fbw_json_put(waiver, "uuid", values_of(args, &option_gpu));
    fbw_json_put(waiver, "port", values_of(args, &option_port));
    fbw_json_put(waiver, "switch", values_of(args, &option_switch));
    fbw_json_put(waiver, "code", values_of(args, &option_code));
    if (json_object_size(waiver) == 0)
        return fbw_fail(err, "say what to waive with --hosts, --gpu, --port, --switch or --code");
    if (json_is_array(json_object_get(waiver, "uuid")) ||
        json_is_array(json_object_get(waiver, "port")) ||
        json_is_array(json_object_get(waiver, "switch")))
        return fbw_fail(err, "a waiver takes one --gpu, --port or --switch; add one for each");
    if (!fbw_arg(args, &option_reason) || !fbw_arg(args, &option_expires))
        return fbw_fail(err, "a waiver needs --reason and --expires");
    fbw_json_put(waiver, "reason", fbw_json_text(fbw_arg(args, &option_reason)));
    if (put_expiry(waiver, fbw_arg(args, &option_expires), err) < 0)
        return -1;
    put_author(waiver);
    return 0;
}

/* A policy of this waiver and nothing else. */
static int decode_alone(json_t *waiver, struct fbw_policy **policy, struct fbw_error *err)
{
    char *text = fbw_json_dump(json_pack("{sO}", "waivers", waiver));
    struct fbw_error cause;
    int status = fbw_policy_decode(text, strlen(text), policy, &cause);
    free(text);
    /* The message starts with "waivers: " and the key, which is the name of an option. */
    return status < 0 ? fbw_fail(err, "--%s", strchr(cause.text, ' ') + 1) : 0;
}

static int refuse_if_idle(const struct fbw_policy *alone, const struct fbw_report *fleet,
                          struct fbw_error *err)
{
    struct fbw_strings warnings = {0};
    fbw_policy_review(alone, fleet, time(NULL), &warnings);
    int status = warnings.count
                     ? fbw_fail(err, "nothing was added, since%s%s", strchr(warnings.items[0], ' '),
                                fleet ? " (--force adds it all the same)" : "")
                     : 0;
    fbw_strings_clear(&warnings);
    return status;
}

/* A policy knows a card by its UUID alone, so a serial or HOST:INDEX is looked up. */
static int name_by_uuid(const struct fbw_view *view, json_t *waiver, struct fbw_error *err)
{
    const char *name = json_string_value(json_object_get(waiver, "uuid"));
    if (!name || strncasecmp(name, "GPU-", strlen("GPU-")) == 0)
        return 0;
    if (!view)
        return fbw_fail(err, "--gpu: '%.60s' is not a UUID, and no store says which card it is",
                        name);
    struct fbw_cards all = fbw_cards_of(view), chosen = {0};
    int status = fbw_cards_choose(&all, name, &chosen, err);
    if (status == 0 && !chosen.items->uuid)
        status = fbw_fail(err, "%.60s has no UUID; waive it with --hosts and --code", name);
    if (status == 0)
        json_object_set_new(waiver, "uuid", fbw_json_text(chosen.items->uuid));
    fbw_cards_clear(&chosen);
    fbw_cards_clear(&all);
    return status;
}

/* Tries the waiver before the file is touched. Returns an exit status. */
static int try_out(const struct fbw_args *args, const struct fbw_view *view, json_t *waiver,
                   struct fbw_policy **alone, struct fbw_error *err)
{
    if (name_by_uuid(view, waiver, err) < 0)
        return FBW_EXIT_INPUT;
    if (decode_alone(waiver, alone, err) < 0 || refuse_if_idle(*alone, NULL, err) < 0)
        return FBW_EXIT_USAGE;
    bool is_checked = view && !fbw_arg_given(args, &option_force);
    return is_checked && refuse_if_idle(*alone, &view->report, err) < 0 ? FBW_EXIT_INPUT : 0;
}

static int add_to_file(const char *path, json_t *waiver, struct fbw_error *err)
{
    struct fbw_edit edit;
    char *text = NULL;
    char *edited = NULL;
    size_t size;
    int status = fbw_edit_begin(path, &edit, err) < 0 ? FBW_EXIT_OUTPUT : 0;
    if (status == 0 && (fbw_read_file(path, FBW_POLICY_BYTES_MAX, &text, &size, err) < 0 ||
                        fbw_policy_add_waiver(text, size, waiver, &edited, err) < 0)) {
        fbw_error_prefix(err, "nothing was added to policy %s", path);
        status = FBW_EXIT_INPUT;
    }
    if (edited && fbw_edit_save(&edit, edited, err) < 0)
        status = FBW_EXIT_OUTPUT;
    if (status == 0)
        printf("%s %s %s.\n", edited ? "Added the waiver to" : "The waiver is already in",
               edit.is_new ? "the new policy" : "the policy", path);
    fbw_edit_end(&edit);
    free(edited);
    free(text);
    return status;
}

/* The time that is left shows a slip such as 3m for three months. */
static void print_expiry(const struct fbw_policy *alone)
{
    time_t expires = alone->waivers[0].expires;
    printf("It expires in %s, at %s.\n", fbw_format_age(difftime(expires, time(NULL))).text,
           fbw_format_time(expires).text);
}

static void print_effect(size_t count)
{
    if (count)
        printf("It covers %s.\n", fbw_count(count, "finding").text);
    else
        puts("It covers no finding at present.");
}

static int waive(const struct fbw_args *args, const char *path, json_t *waiver,
                 struct fbw_error *err)
{
    struct fbw_policy *site = NULL, *alone = NULL;
    struct fbw_view *view = NULL;
    /* An absent file is made, and a bad one refused, when it is edited. */
    struct fbw_error ignored;
    if (fbw_policy_load(path, &site, &ignored) < 0)
        site = NULL;
    const char *store = fbw_store_if_any(args);
    bool is_typed = fbw_arg_given(args, &fbw_option_store);
    bool is_unreadable = store && (fbw_check_store_path(args, is_typed, err) < 0 ||
                                   fbw_view_fleet(store, site, time(NULL), &view, err) < 0);
    int status = is_unreadable && !fbw_arg_given(args, &option_force)
                     ? FBW_EXIT_INPUT
                     : try_out(args, view, waiver, &alone, err);
    if (status == 0)
        status = add_to_file(path, waiver, err);
    if (status == 0)
        print_expiry(alone);
    if (status == 0 && view)
        print_effect(fbw_count_covered(&view->fleet, site, alone));
    fbw_view_destroy(view);
    fbw_policy_destroy(alone);
    fbw_policy_destroy(site);
    return status;
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    const char *path = fbw_arg(args, &fbw_option_policy);
    if (!path)
        return fbw_exit_with(FBW_EXIT_USAGE, err,
                             "name the file to add to with --policy, or in fleetbw.conf");
    json_t *waiver = json_object();
    int status = compose(args, waiver, err) < 0 ? FBW_EXIT_USAGE : waive(args, path, waiver, err);
    json_decref(waiver);
    return status;
}

const struct fbw_command fbw_command_waive = {
    .name = "waive",
    .summary = "Add a waiver to the policy",
    .description =
        "A waived finding stays in every report, with its reason, and changes no verdict until "
        "the waiver expires. A finding must fit every selector that is given.\n"
        "The waiver is checked first, against the store too. The policy file is then replaced in "
        "one step, under a lock, with its text, mode and owner kept. A missing file is made.",
    .options = (const struct fbw_option *const[]){&option_hosts, &option_gpu, &option_port,
                                                  &option_switch, &option_code, &option_reason,
                                                  &option_expires, &option_force,
                                                  &fbw_option_policy, &fbw_option_store, NULL},
    .run = run,
};
