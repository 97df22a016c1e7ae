/* One file operation, by the C library alone: operations KIND PATH OTHER */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int count, char **words) {
    const char *kind = words[1], *path = words[2], *other = words[3];
    if (!strcmp(kind, "write")) return write(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644), "trial", 5) < 0;
    if (!strcmp(kind, "append")) return write(open(path, O_WRONLY | O_APPEND), "trial", 5) < 0;
    if (!strcmp(kind, "truncate")) return truncate(path, 1) < 0;
    if (!strcmp(kind, "rename")) return rename(path, other) < 0;
    if (!strcmp(kind, "remove")) return remove(path) < 0;
    if (!strcmp(kind, "link")) return link(path, other) < 0;
    if (!strcmp(kind, "symlink")) return symlink(path, other) < 0;
    return chmod(path, 0500) < 0;
}
