/* Writes JSON to the parent, without allocating. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "internal.h"

static int lesson_channel = -1;
static char command_channel[PATH_MAX];

/* In a check, each event begins with a seal. running/channel.py describes it. */
static const char KEY[] = "CLINIC_KEY";
static uint32_t key, crc_table[256];

static void take_key(void) {
  char *digits = getenv(KEY);
  if (!digits) return;
  key = strtoul(digits, NULL, 10);
  memset(digits, '0', strlen(digits)); /* or /proc/self/environ would still have it */
  unsetenv(KEY);
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    crc_table[byte] = crc;
  }
}

void guard_pass_on_key(void) {
  char digits[16];
  snprintf(digits, sizeof digits, "%u", key);
  if (key) setenv(KEY, digits, 1);
}

void guard_open_channel(const char *path) {
  if (path) lesson_channel = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  take_key();
}

void guard_join_command(const char *path) { snprintf(command_channel, sizeof command_channel, "%s", path); }
int guard_in_command(void) { return command_channel[0] != 0; }

static void write_all(int file, const char *bytes, size_t count) {
  for (ssize_t n; count && (n = write(file, bytes, count)) > 0; count -= n) bytes += n;
}

static void write_sealed(int file, const char *bytes, size_t count) {
  enum { SEAL = 8 };
  uint32_t crc = ~key;
  for (size_t i = 0; i < count; i++) crc = crc >> 8 ^ crc_table[(crc ^ bytes[i]) & 0xFF];
  char seal[SEAL + 1];
  snprintf(seal, sizeof seal, "%08x", ~crc);
  /* In one call, so that no other thread's event comes between the two. */
  ssize_t written = writev(file, (struct iovec[]){{seal, SEAL}, {(void *)bytes, count}}, 2) - SEAL;
  if (written >= 0) write_all(file, bytes + written, count - written);
}

void guard_send(const void *bytes, size_t count) {
  if (!guard_in_command()) return (key ? write_sealed : write_all)(lesson_channel, bytes, count);
  /* Opened each time, because programs close descriptors that they do not know. If the file is out
   * of reach, as when this process has outlived the command, raw JSON is better than silence. */
  int file = open(command_channel, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) dprintf(STDERR_FILENO, "memclinic: this process cannot reach `memclinic run` to tell it: ");
  write_all(file < 0 ? STDERR_FILENO : file, bytes, count);
  if (file >= 0) close(file);
}

void guard_append(struct guard_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int room = (int)(text->end - text->next), n = vsnprintf(text->next, room, format, arguments);
  va_end(arguments);
  text->next += n < room ? n : room - 1;
}

void guard_append_character(struct guard_text *text, uint32_t c) {
  if (c > 0xFFFF) guard_append(text, "\\u%04x\\u%04x", 0xD7C0 + (c >> 10), 0xDC00 + (c & 0x3FF));
  else if (c < ' ' || c > '~' || c == '"' || c == '\\') guard_append(text, "\\u%04x", c);
  else if (text->end - text->next > 1) *text->next++ = (char)c;
}

/* Bytes beyond ASCII pass as they are, since a path need not be UTF-8. */
void guard_append_string(struct guard_text *text, const char *string) {
  enum { LONGEST = 4000 };
  guard_append(text, "\"");
  for (int i = 0; string && string[i] && i < LONGEST; i++)
    if (string[i] & 0x80) guard_append(text, "%c", string[i]);
    else guard_append_character(text, string[i]);
  guard_append(text, "\"");
}
