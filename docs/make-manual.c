/* Prints the COMMANDS section of fleetbw(1) from the table of commands. Runs at build time. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/help.h"

static void print_escaped(const char *text)
{
    static const char *const escapes[256] = {
        ['-'] = "\\-", ['\\'] = "\\e", ['\''] = "\\(aq", ['`'] = "\\(ga"};
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (escapes[*c])
            fputs(escapes[*c], stdout);
        else
            putchar(*c);
    }
}

/* The leading \& keeps the text from being taken for a request. */
static void print_text(const char *text)
{
    fputs("\\&", stdout);
    print_escaped(text);
    putchar('\n');
}

static void print_option(const struct fbw_option *option)
{
    fputs(".TP\n\\fB\\-\\-", stdout);
    print_escaped(option->name);
    if (option->value) {
        fputs(" \\fI", stdout);
        print_escaped(option->value);
    }
    puts("\\fR");
    char *help = fbw_option_help(option);
    print_text(help);
    free(help);
}

static void print_command(const struct fbw_command *command)
{
    printf(".SS \"fleetbw %s [OPTION]...%s%s\"\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "");
    struct fbw_strings paragraphs = {0};
    fbw_strings_split(&paragraphs, command->description, "\n");
    for (size_t i = 0; i < paragraphs.count; i++) {
        fputs(i ? ".PP\n" : "", stdout);
        print_text(paragraphs.items[i]);
    }
    fbw_strings_clear(&paragraphs);
    for (const struct fbw_option *const *option = command->options; *option; option++)
        print_option(*option);
}

int main(void)
{
    for (const struct fbw_command *const *command = fbw_commands; *command; command++)
        print_command(*command);
    return fflush(stdout) != 0;
}
