// Preloaded into a program, this makes its sockets behave as XNU's do, on the commands of darwin_sockets.py.
// Each command is one byte on the socket DARWIN_SOCKETS_CONTROL, and is echoed once it has taken effect.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { MOST_DESCRIPTORS = 4096, MOST_POLLING_THREADS = 64, LOOPBACK_INDEX = 1 };
enum state { LIVE, RECLAIMED, RECLAIMED_LISTENER };

static _Atomic enum state states[MOST_DESCRIPTORS];
static atomic_bool has_unread_error[MOST_DESCRIPTORS];
static atomic_bool denies_ipv4, denies_ipv6, reclaims_new_sockets;
static atomic_bool is_queue_full;
// An eventfd for each thread that polls, so that a reclaim interrupts a poll in progress.
static atomic_int wakers[MOST_POLLING_THREADS];
static atomic_int waker_count;

static enum state state_of(int fd) { return fd >= 0 && fd < MOST_DESCRIPTORS ? states[fd] : LIVE; }

static int fail(int code) {
    errno = code;
    return -1;
}

static int option(int fd, int name) {
    int value;
    socklen_t size = sizeof value;
    return REAL(getsockopt)(fd, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

static void attach_filter(int fd, struct sock_filter *program, unsigned short length) {
    struct sock_fprog filter = {length, program};
    REAL(setsockopt)(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
}

// Any other netlink socket stands for getifaddrs, which needs no socket on Darwin.
static bool is_interface_monitor(int fd) {
    struct sockaddr_nl address = {0};
    socklen_t size = sizeof address;
    getsockname(fd, (struct sockaddr *)&address, &size);
    return address.nl_family == AF_NETLINK && address.nl_groups != 0;
}

// As in XNU's sodefunct: the socket keeps its port until it is closed, and hears nothing more.
static void reclaim(int fd) {
    int domain = option(fd, SO_DOMAIN);
    if (fd >= MOST_DESCRIPTORS || state_of(fd) != LIVE) return;
    if (domain != AF_INET && domain != AF_INET6 && !is_interface_monitor(fd)) return;
    bool is_listener = option(fd, SO_ACCEPTCONN) == 1;
    has_unread_error[fd] = true;
    states[fd] = is_listener ? RECLAIMED_LISTENER : RECLAIMED;
    if (option(fd, SO_TYPE) == SOCK_STREAM && !is_listener) {
        shutdown(fd, SHUT_RDWR);
    } else {
        struct sock_filter drop_all[] = {BPF_STMT(BPF_RET | BPF_K, 0)};
        attach_filter(fd, drop_all, 1);
    }
}

// Darwin's routing socket says that an IPv6 address was added, but not that it has passed its check for duplicates.
static void hide_assigned_addresses(int fd) {
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 4),  // nlmsg_type
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htons(RTM_NEWADDR), 0, 5),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 16),  // ifa_family
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_INET6, 0, 3),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 18),  // ifa_flags
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, IFA_F_TENTATIVE, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, ~0u),
    };
    attach_filter(fd, program, sizeof program / sizeof *program);
}

// Loopback needs no permission. `interface` is that of a multicast.
static bool is_denied(const struct sockaddr *to, unsigned interface) {
    if (to->sa_family == AF_INET) {
        in_addr_t address = ntohl(((const struct sockaddr_in *)to)->sin_addr.s_addr);
        return denies_ipv4 && address >> 24 != IN_LOOPBACKNET && interface != LOOPBACK_INDEX;
    }
    return to->sa_family == AF_INET6 && denies_ipv6
        && !IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)to)->sin6_addr);
}

// 0 if the send may go ahead.
static int send_error(int fd, const struct sockaddr *to, unsigned interface) {
    if (state_of(fd) != LIVE) return EPIPE;
    if (is_queue_full && option(fd, SO_TYPE) == SOCK_DGRAM) return ENOBUFS;
    if (!(denies_ipv4 || denies_ipv6) || option(fd, SO_TYPE) != SOCK_DGRAM) return 0;
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;
    if (!to) getpeername(fd, (struct sockaddr *)&peer, &size);
    return is_denied(to ? to : (struct sockaddr *)&peer, interface) ? EHOSTUNREACH : 0;
}

static void obey(char command) {
    switch (command) {
    case 'r':
        for (int fd = 0; fd < MOST_DESCRIPTORS; fd++) reclaim(fd);
        for (int index = 0; index < waker_count; index++) {
            if (wakers[index] > 0) eventfd_write(wakers[index], 1);
        }
        break;
    case 'n': reclaims_new_sockets = true; break;
    case '4': denies_ipv4 = true; break;
    case '6': denies_ipv6 = true; break;
    case 'q': is_queue_full = true; break;
    case 'a': denies_ipv4 = denies_ipv6 = reclaims_new_sockets = is_queue_full = false; break;
    default: abort();
    }
}

static void *serve(void *control) {
    int fd = (int)(long)control;
    for (char command; read(fd, &command, 1) == 1;) {
        obey(command);
        if (write(fd, &command, 1) != 1) break;
    }
    return NULL;
}

__attribute__((constructor)) static void start(void) {
    const char *control = getenv("DARWIN_SOCKETS_CONTROL"), *commands = getenv("DARWIN_SOCKETS_AT_START");
    if (!control) return;
    while (commands && *commands) obey(*commands++);
    // The program's signals must not land on this thread.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, (void *)atol(control)) != 0) abort();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int own_waker(void) {
    static __thread int waker;
    if (waker == 0) {
        int index = waker_count++;
        waker = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
        if (index >= MOST_POLLING_THREADS || waker <= 0) abort();
        wakers[index] = waker;
    }
    return waker;
}

// A reclaimed socket is ready for ever, unless it is a listener, which never is. A reclaim during the call looks
// like a signal, which callers expect anyway. An entry without events is not watched, not even for a hang-up.
int poll(struct pollfd *fds, nfds_t count, int timeout) {
    struct pollfd watched[count + 1];
    watched[count] = (struct pollfd){own_waker(), POLLIN, 0};
    int ready = 0;
    for (nfds_t index = 0; index < count; index++) {
        enum state state = state_of(fds[index].fd);
        watched[index] = fds[index];
        if (state != LIVE || !fds[index].events) watched[index].fd = -1;
        fds[index].revents = state == RECLAIMED && fds[index].events ? POLLHUP | (fds[index].events & POLLIN) : 0;
        ready += fds[index].revents != 0;
    }
    if (REAL(poll)(watched, count + 1, ready ? 0 : timeout) < 0) return -1;
    for (nfds_t index = 0; index < count; index++) {
        fds[index].revents |= watched[index].revents;
        ready += watched[index].revents != 0;
    }
    eventfd_t wakes;
    bool was_woken = watched[count].revents && eventfd_read(watched[count].fd, &wakes) == 0;
    return was_woken && !ready ? fail(EINTR) : ready;
}

int close(int fd) {
    if (state_of(fd) != LIVE) states[fd] = LIVE;
    return REAL(close)(fd);
}

int socket(int domain, int type, int protocol) {
    int fd = REAL(socket)(domain, type, protocol);
    if (state_of(fd) != LIVE) states[fd] = LIVE;  // a reclaim can cross the close of the number's last owner
    return fd;
}

int bind(int fd, __CONST_SOCKADDR_ARG to, socklen_t size) {
    if (REAL(bind)(fd, to, size) != 0) return -1;
    if (is_interface_monitor(fd)) hide_assigned_addresses(fd);
    if (reclaims_new_sockets && option(fd, SO_TYPE) != SOCK_STREAM) reclaim(fd);
    return 0;
}

int connect(int fd, __CONST_SOCKADDR_ARG to, socklen_t size) {
    if (state_of(fd) != LIVE) return fail(EOPNOTSUPP);
    if (option(fd, SO_TYPE) == SOCK_STREAM && is_denied(to.__sockaddr__, 0)) return fail(EHOSTUNREACH);
    return REAL(connect)(fd, to, size);
}

int accept4(int fd, __SOCKADDR_ARG from, socklen_t *size, int flags) {
    return state_of(fd) != LIVE ? fail(EAGAIN) : REAL(accept4)(fd, from, size, flags);
}

// Reading SO_ERROR clears it, so EBADF shows only once.
int getsockopt(int fd, int level, int name, void *value, socklen_t *size) {
    if (state_of(fd) == LIVE || level != SOL_SOCKET || name != SO_ERROR) {
        return REAL(getsockopt)(fd, level, name, value, size);
    }
    *(int *)value = atomic_exchange(&has_unread_error[fd], false) ? EBADF : 0;
    *size = sizeof(int);
    return 0;
}

int setsockopt(int fd, int level, int name, const void *value, socklen_t size) {
    return state_of(fd) != LIVE ? fail(EINVAL) : REAL(setsockopt)(fd, level, name, value, size);
}

ssize_t recv(int fd, void *bytes, size_t size, int flags) {
    return state_of(fd) != LIVE ? fail(ENOTCONN) : REAL(recv)(fd, bytes, size, flags);
}

ssize_t recvfrom(int fd, void *bytes, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *from_size) {
    return state_of(fd) != LIVE ? fail(ENOTCONN) : REAL(recvfrom)(fd, bytes, size, flags, from, from_size);
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags) {
    return state_of(fd) != LIVE ? fail(ENOTCONN) : REAL(recvmsg)(fd, message, flags);
}

ssize_t send(int fd, const void *bytes, size_t size, int flags) {
    int code = send_error(fd, NULL, 0);
    return code ? fail(code) : REAL(send)(fd, bytes, size, flags);
}

ssize_t sendto(int fd, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t to_size) {
    int code = send_error(fd, to.__sockaddr__, 0);
    return code ? fail(code) : REAL(sendto)(fd, bytes, size, flags, to, to_size);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags) {
    struct in_pktinfo info = {0};
    struct cmsghdr *control = CMSG_FIRSTHDR(message);
    if (control && control->cmsg_level == IPPROTO_IP && control->cmsg_type == IP_PKTINFO) {
        memcpy(&info, CMSG_DATA(control), sizeof info);
    }
    int code = send_error(fd, message->msg_name, info.ipi_ifindex);
    return code ? fail(code) : REAL(sendmsg)(fd, message, flags);
}
