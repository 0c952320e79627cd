#include "cli/help.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE_WIDTH = 80, OPTION_WIDTH = 26 };

/* Continues a line that is already at `indent`, and ends it. */
static void write_wrapped(FILE *out, const char *text, int indent)
{
    struct fbw_strings words = {0};
    fbw_strings_split(&words, text, " ");
    int column = indent;
    for (size_t i = 0; i < words.count; i++) {
        if (i > 0 && column + 1 + (int)strlen(words.items[i]) > PAGE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        else if (i > 0)
            column += fprintf(out, " ");
        column += fprintf(out, "%s", words.items[i]);
    }
    fputc('\n', out);
    fbw_strings_clear(&words);
}

void fbw_write_overview(FILE *out, const struct fbw_command *const *commands)
{
    fputs("fleetbw measures a fleet's GPUs and names the misconfigured and degraded ones.\n\n"
          "Usage: fleetbw COMMAND [OPTION]...\n\n",
          out);
    for (; *commands; commands++)
        write_wrapped(out, (*commands)->summary, fprintf(out, "  %-10s", (*commands)->name));
    fputs("\n`fleetbw COMMAND --help` lists a command's options; `fleetbw --version` gives the\n"
          "version. The exit status is the worst verdict: 2 critical, 1 warning, 3 unknown,\n"
          "0 ok. Errors are 64 (usage), 65 (input), 69 (unavailable) and 73 (cannot write).\n",
          out);
}

char *fbw_option_help(const struct fbw_option *option)
{
    struct fbw_strings sources = {0};
    if (option->variable)
        fbw_strings_take(&sources, fbw_format("$%s", option->variable));
    if (option->in_site_file)
        fbw_strings_add(&sources, "as in fleetbw.conf");
    if (option->fallback)
        fbw_strings_add(&sources, option->fallback);
    char *defaults = fbw_strings_join(&sources, ", else ");
    char *text = sources.count ? fbw_format("%s (default: %s)", option->help, defaults)
                               : fbw_strdup(option->help);
    free(defaults);
    fbw_strings_clear(&sources);
    return text;
}

static void write_option(FILE *out, const struct fbw_option *option)
{
    int column = fprintf(out, "  --%s%s%s", option->name, option->value ? " " : "",
                         option->value ? option->value : "");
    if (column + 2 > OPTION_WIDTH)
        column = fprintf(out, "\n") - 1;
    fprintf(out, "%*s", OPTION_WIDTH - column, "");

    char *text = fbw_option_help(option);
    write_wrapped(out, text, OPTION_WIDTH);
    free(text);
}

void fbw_write_command_help(FILE *out, const struct fbw_command *command)
{
    fprintf(out, "Usage: fleetbw %s [OPTION]...%s%s\n\n", command->name,
            command->operands ? " " : "", command->operands ? command->operands : "");
    struct fbw_strings paragraphs = {0};
    fbw_strings_split(&paragraphs, command->description, "\n");
    for (size_t i = 0; i < paragraphs.count; i++) {
        write_wrapped(out, paragraphs.items[i], 0);
        fputc('\n', out);
    }
    fbw_strings_clear(&paragraphs);
    for (const struct fbw_option *const *option = command->options; *option; option++)
        write_option(out, *option);
}
