// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include "net/relay/origin.h"

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

void evring_net_name_origin(const struct net_origin *origin, char name[INET6_ADDRSTRLEN])
{
	if (getnameinfo((const void *)&origin->address, origin->size, name, INET6_ADDRSTRLEN, NULL,
			0, NI_NUMERICHOST))
		snprintf(name, INET6_ADDRSTRLEN, "unknown");
}

/* Routing picks the way back, which need not be the way in, unless the address has only one. */
static void take_local(struct net_origin *origin, const struct cmsghdr *header)
{
	if (header->cmsg_level == IPPROTO_IP && header->cmsg_type == IP_PKTINFO) {
		origin->local_family = AF_INET;
		memcpy(&origin->local.four, CMSG_DATA(header), sizeof(origin->local.four));
		origin->local.four.ipi_ifindex = 0;
	} else if (header->cmsg_level == IPPROTO_IPV6 && header->cmsg_type == IPV6_PKTINFO) {
		origin->local_family = AF_INET6;
		memcpy(&origin->local.six, CMSG_DATA(header), sizeof(origin->local.six));
		if (!IN6_IS_ADDR_LINKLOCAL(&origin->local.six.ipi6_addr))
			origin->local.six.ipi6_ifindex = 0;
	}
}

ssize_t evring_net_receive(int fd, void *data, size_t size, struct net_origin *origin)
{
	union control control;
	struct msghdr message = {
		.msg_name = &origin->address,
		.msg_namelen = sizeof(origin->address),
		.msg_iov = &(struct iovec){ data, size },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t got = recvmsg(fd, &message, 0);

	if (got < 0)
		return got;
	origin->size = message.msg_namelen;
	origin->local_family = AF_UNSPEC;
	if (CMSG_FIRSTHDR(&message))
		take_local(origin, &control.header);
	return got;
}

/* Return the size of @control. */
static size_t put_local(union control *control, const struct net_origin *origin)
{
	bool six = origin->local_family == AF_INET6;
	size_t size = six ? sizeof(origin->local.six) : sizeof(origin->local.four);

	if (origin->local_family == AF_UNSPEC)
		return 0;
	control->header.cmsg_level = six ? IPPROTO_IPV6 : IPPROTO_IP;
	control->header.cmsg_type = six ? IPV6_PKTINFO : IP_PKTINFO;
	control->header.cmsg_len = CMSG_LEN(size);
	memcpy(CMSG_DATA(&control->header), &origin->local, size);
	return CMSG_SPACE(size);
}

void evring_net_reply(int fd, const struct net_origin *origin, struct net_reply reply)
{
	union control control = { .space = {} };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &reply, sizeof(reply) },
		.msg_iovlen = 1,
	};

	reply.magic = NET_MAGIC;
	if (origin) {
		message.msg_name = (void *)&origin->address;
		message.msg_namelen = origin->size;
		message.msg_control = &control;
		message.msg_controllen = put_local(&control, origin);
	}
	sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}
