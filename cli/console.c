#include "cli/console.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/clock.h"

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80 };
static const double redraw_every_s = 0.1;

void fbw_console_open(struct fbw_console *console, bool always_show_notes)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction on_hangup;
    sigaction(SIGHUP, NULL, &on_hangup);
    if (on_hangup.sa_handler != SIG_IGN) /* As under nohup. */
        sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    bool is_terminal = isatty(STDERR_FILENO) && !fbw_same_text(getenv("TERM"), "dumb");
    *console = (struct fbw_console){.signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC),
                                    .is_terminal = is_terminal,
                                    .shows_notes = always_show_notes || is_terminal};
}

static void erase_line(struct fbw_console *console)
{
    if (console->has_line)
        fputs("\r\033[K", stderr);
    console->has_line = false;
}

void fbw_console_close(struct fbw_console *console)
{
    erase_line(console);
    close(console->signal_fd);
}

static void draw(struct fbw_console *console, const struct fbw_survey_progress *progress)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    char *stage = progress->pass
                      ? fbw_describe_pass(progress->pass, progress->passes, progress->time_left_s)
                      : fbw_strdup(progress->is_retest ? "Retesting" : "Measuring");
    *stage = (char)toupper(*stage);
    char *line = fbw_format("%s [%-*.*s] %3.0f%%  %zu of %s  %s", stage, BAR_WIDTH,
                            (int)(progress->share_done * BAR_WIDTH), "####################",
                            100 * progress->share_done, progress->hosts_done,
                            fbw_count(progress->hosts, "node").text,
                            progress->doing ? progress->doing : "starting");
    fbw_blank_controls(line);
    /* A line that wraps could not be erased. */
    fprintf(stderr, "\r%.*s\033[K", (window.ws_col ? window.ws_col : USUAL_COLUMNS) - 1, line);
    free(line);
    free(stage);
    console->has_line = true;
    console->drawn_s = fbw_now_s();
}

int fbw_console_progress(const struct fbw_survey_progress *progress, void *context,
                         struct fbw_error *err)
{
    struct fbw_console *console = context;
    struct signalfd_siginfo received;
    if (read(console->signal_fd, &received, sizeof received) == sizeof received)
        return fbw_fail(err, "the run was %s",
                        received.ssi_signo == SIGTERM ? "cancelled or reached its job's time limit"
                                                      : "interrupted");
    if (console->is_terminal && fbw_now_s() - console->drawn_s >= redraw_every_s)
        draw(console, progress);
    return 0;
}

void fbw_console_note(const char *note, void *context)
{
    struct fbw_console *console = context;
    if (!console->shows_notes)
        return;
    erase_line(console);
    fprintf(stderr, "fleetbw: %s\n", note);
}
