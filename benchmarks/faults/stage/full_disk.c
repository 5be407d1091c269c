/* Preloaded into the run's own PostgreSQL. While the file $DISK_IS_FULL exists, no file of the server can grow. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static int lacks_space(int fd, off64_t end) {
    const char *flag = getenv("DISK_IS_FULL");
    struct stat file;
    int before = errno;
    int lacks = flag && !access(flag, F_OK) && !fstat(fd, &file) && S_ISREG(file.st_mode) && end > file.st_size;
    errno = lacks ? ENOSPC : before;
    return lacks;
}

static size_t total(const struct iovec *pieces, int count) {
    size_t size = 0;
    while (count-- > 0) size += pieces[count].iov_len;
    return size;
}

#define GUARD(type, name, parameters, arguments, size, failure) \
    type name parameters { \
        static type (*real) parameters; \
        if (!real) real = dlsym(RTLD_NEXT, #name); \
        return lacks_space(fd, at + (size)) ? (failure) : real arguments; \
    }

/* These are how PostgreSQL extends a table or its write-ahead log. Its text log is written otherwise, and goes on. */
GUARD(ssize_t, pwrite, (int fd, const void *data, size_t n, off_t at), (fd, data, n, at), n, -1)
GUARD(ssize_t, pwrite64, (int fd, const void *data, size_t n, off64_t at), (fd, data, n, at), n, -1)
GUARD(ssize_t, pwritev, (int fd, const struct iovec *v, int n, off_t at), (fd, v, n, at), total(v, n), -1)
GUARD(ssize_t, pwritev64, (int fd, const struct iovec *v, int n, off64_t at), (fd, v, n, at), total(v, n), -1)
GUARD(int, posix_fallocate, (int fd, off_t at, off_t n), (fd, at, n), n, ENOSPC)
GUARD(int, posix_fallocate64, (int fd, off64_t at, off64_t n), (fd, at, n), n, ENOSPC)
