/* Thermite's worker harness, for C99 and C++. In a sandbox, the compiler finds it as <thermite/worker.h>.
 *
 *   static int answer(const char* input, size_t size, thermite_output* output, void* state) {
 *     return thermite_printf(output, "%ld\n", solve(input, size));
 *   }
 *   int main(void) { return thermite_serve(answer, NULL); }
 *
 * or in C++:
 *
 *   int main() { return thermite::serve([](std::string_view input) { return solve(input); }); }
 *
 * It has no clock: the judge times each request from outside. The protocol is in docs/workers.md.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef THERMITE_WORKER_H
#define THERMITE_WORKER_H

/* NOLINTBEGIN(modernize-*): this is C too. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct thermite_output {
  char* bytes;
  size_t size;
  size_t capacity;
} thermite_output;

/* Answers one request, and returns 0; anything else ends the worker. The input is aligned for any type,
 * is followed by a NUL, and lasts until the handler returns. */
typedef int (*thermite_handler)(const char* input, size_t size, thermite_output* output, void* state);

/* Makes room for `more` bytes. Like the two below, returns 0, or -1 when memory runs out. */
static inline int thermite_reserve(thermite_output* output, size_t more) {
  if (more >= (size_t)-1 / 4 - output->size) return -1;
  if (output->size + more < output->capacity) return 0;
  const size_t capacity = 2 * (output->size + more) + 64;
  char* const bytes = (char*)realloc(output->bytes, capacity);
  if (bytes == NULL) return -1;
  output->bytes = bytes;
  output->capacity = capacity;
  return 0;
}

static inline int thermite_write(thermite_output* output, const void* bytes, size_t size) {
  if (thermite_reserve(output, size) != 0) return -1;
  if (size > 0) memcpy(output->bytes + output->size, bytes, size);
  output->size += size;
  return 0;
}

__attribute__((format(printf, 2, 3))) static inline int thermite_printf(thermite_output* output,
                                                                        const char* format, ...) {
  for (size_t room = 64;;) {
    if (thermite_reserve(output, room) != 0) return -1;
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(output->bytes + output->size, room + 1, format, arguments);
    va_end(arguments);
    if (size < 0) return -1;
    if ((size_t)size <= room) {
      output->size += (size_t)size;
      return 0;
    }
    room = (size_t)size;
  }
}

/* Sends the header and the body in one call, so that the judge wakes once. */
static inline int thermite_send_(int fd, char* header, const thermite_output* body) {
  struct iovec parts[2] = {{header, strlen(header)}, {body->bytes, body->size}};
  while (parts[0].iov_len + parts[1].iov_len > 0) {
    const ssize_t count = writev(fd, parts, 2);
    if (count < 0 && errno != EINTR) return -1;
    size_t sent = count < 0 ? 0 : (size_t)count;
    for (int i = 0; i < 2 && sent > 0; ++i) {
      const size_t taken = sent < parts[i].iov_len ? sent : parts[i].iov_len;
      parts[i].iov_base = (char*)parts[i].iov_base + taken;
      parts[i].iov_len -= taken;
      sent -= taken;
    }
  }
  return 0;
}

/* Answers requests until the input ends. Load what takes long before calling it. From here on, whatever
 * the program prints goes to standard error, where it cannot break the protocol. Returns an exit status. */
static inline int thermite_serve(thermite_handler handler, void* state) {
  thermite_output input = {NULL, 0, 0};
  thermite_output output = {NULL, 0, 0};
  char header[32] = "READY\n";
  const int replies = dup(STDOUT_FILENO);
  int ok = replies >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
           thermite_send_(replies, header, &output) == 0;
  while (ok && fgets(header, sizeof header, stdin) != NULL) {
    char* end = NULL;
    const size_t size = (size_t)strtoull(header, &end, 10);
    ok = end != header && *end == '\n' && thermite_reserve(&input, size) == 0 &&
         fread(input.bytes, 1, size, stdin) == size;
    if (!ok) break;
    input.bytes[size] = '\0';
    output.size = 0;
    ok = handler(input.bytes, size, &output, state) == 0;
    snprintf(header, sizeof header, "%zu\n", output.size);
    ok = ok && thermite_send_(replies, header, &output) == 0;
  }
  if (!ok) fputs("worker: a request was malformed or could not be answered\n", stderr);
  if (replies >= 0) close(replies);
  free(input.bytes);
  free(output.bytes);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
/* NOLINTEND(modernize-*) */

#if defined(__cplusplus) && __cplusplus >= 201703L
#include <string_view>

namespace thermite {

// `handler` takes a std::string_view and returns a string, a vector or anything else with data() and size().
template <typename Handler>
int serve(Handler handler) {
  const thermite_handler adapter = [](const char* input, size_t size, thermite_output* output, void* state) {
    const auto& reply = (*static_cast<Handler*>(state))(std::string_view(input, size));
    return thermite_write(output, reply.data(), reply.size() * sizeof *reply.data());
  };
  return thermite_serve(adapter, &handler);
}

}  // namespace thermite
#endif

#endif
