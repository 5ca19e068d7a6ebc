// Loaded into each process of a run. At every millisecond of a thread's CPU time it appends the thread's
// stack to a file, so nothing is lost when the process is killed. perf would need perf_event_open, which the
// sandbox denies.

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

enum { kLineBytes = 8192, kPathBytes = 512, kSignalsBelowLast = 5 };

struct line {
  char text[kLineBytes];
  size_t size;
  uintptr_t address;
  int is_past_handler;
};

struct start {
  void* (*function)(void*);
  void* argument;
};

static char program[kPathBytes];

static void add_text(struct line* line, const char* text) {
  for (size_t i = 0; text[i] != 0 && i < kPathBytes; ++i) line->text[line->size++] = text[i];
}

static void add_number(struct line* line, uintptr_t value, unsigned base, size_t digits) {
  for (size_t i = digits; i-- > 0; value /= base)
    line->text[line->size + i] = "0123456789abcdef"[value % base];
  line->size += digits;
}

static int add_if_within(struct dl_phdr_info* module, size_t size, void* data) {
  struct line* line = data;
  (void)size;
  const uintptr_t offset = line->address - module->dlpi_addr;
  for (int i = 0; i < module->dlpi_phnum; ++i) {
    if (module->dlpi_phdr[i].p_type != PT_LOAD ||
        offset - module->dlpi_phdr[i].p_vaddr >= module->dlpi_phdr[i].p_memsz)
      continue;
    add_text(line, "\t");
    add_text(line, module->dlpi_name[0] == 0 ? program : module->dlpi_name);
    add_text(line, "+");
    add_number(line, offset, 16, 2 * sizeof offset);
    return 1;
  }
  return 0;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context* context, void* data) {
  struct line* line = data;
  int was_interrupted = 0;
  const uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
  line->is_past_handler |= was_interrupted;
  // Any other frame has the address after its call.
  line->address = was_interrupted ? address : address - 1;
  if (line->is_past_handler) dl_iterate_phdr(add_if_within, line);
  return line->size + 2 * (size_t)kPathBytes > kLineBytes ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static void sample(int signal, siginfo_t* info, void* context) {
  (void)signal;
  (void)context;
  const int error = errno;
  struct line line = {.size = 0};
  add_number(&line, 1 + (unsigned)info->si_overrun, 10, 4);
  _Unwind_Backtrace(add_frame, &line);
  add_text(&line, "\n");
  // The program may close or reuse a descriptor that we kept.
  const int file = open("/thermite/profile/data/native", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (file >= 0) {
    (void)!write(file, line.text, line.size);
    close(file);
  }
  errno = error;
}

// Unlike setitimer's, this timer ends at exec, where its signal would kill the next program.
static timer_t start_timer(void) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMAX - kSignalsBelowLast};
  event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
  const struct itimerspec every_millisecond = {{0, 1000000}, {0, 1000000}};
  timer_t timer = 0;
  if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0)
    timer_settime(timer, 0, &every_millisecond, NULL);
  return timer;
}

static void start_in_child(void) { start_timer(); }

static void* run_thread(void* data) {
  const struct start start = *(struct start*)data;
  free(data);
  timer_t timer = start_timer();
  void* result = start.function(start.argument);
  timer_delete(timer);
  return result;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the library's own names are reserved.
int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                   void* argument) {
  __typeof__(&pthread_create) real = (__typeof__(&pthread_create))dlsym(RTLD_NEXT, "pthread_create");
  struct start* start = malloc(sizeof *start);
  if (start == NULL) return EAGAIN;
  *start = (struct start){function, argument};
  const int error = real(thread, attributes, run_thread, start);
  if (error != 0) free(start);
  return error;
}

__attribute__((constructor)) static void begin(void) {
  (void)!readlink("/proc/self/exe", program, sizeof program - 1);
  // The unwinder sets itself up at its first use, which is not safe in a handler.
  struct line unused = {.size = 0};
  _Unwind_Backtrace(add_frame, &unused);
  const struct sigaction action = {.sa_sigaction = sample, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaction(SIGRTMAX - kSignalsBelowLast, &action, NULL);
  pthread_atfork(NULL, NULL, start_in_child);
  start_timer();
}
