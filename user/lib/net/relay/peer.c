// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a relay does for a sender, whichever way its bytes come. */
#include <stdarg.h>
#include "base/spell.h"
#include "net/relay/relay.h"

void evring_peer_say(const struct net_peer *peer, const char *format, ...)
{
	char text[2 * EVRING_ERROR_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	evring_backlog_say(peer->relay->reports, "%s: %s", peer->name, text);
}

static struct net_peer *find_holder(const struct evring_relay *relay, const uint8_t uuid[16])
{
	struct net_peer *peer;

	LIST_FOREACH(peer, &relay->peers, link)
		if (peer->has_uuid && !peer->finished && !memcmp(peer->intake.uuid, uuid, 16))
			break;
	return peer;
}

int evring_peer_claim(struct net_peer *peer, const uint8_t uuid[16])
{
	struct evring_relay *relay = peer->relay;
	struct net_peer *holder;

	pthread_mutex_lock(&relay->lock);
	while ((holder = find_holder(relay, uuid)) && !holder->datagrams && !peer->datagrams) {
		shutdown(holder->fd, SHUT_RDWR);
		pthread_cond_wait(&relay->peer_finished, &relay->lock);
	}
	memcpy(peer->intake.uuid, uuid, sizeof(peer->intake.uuid));
	peer->has_uuid = !holder;
	pthread_mutex_unlock(&relay->lock);
	return holder ? evring_fail(EBUSY, "its recording is also coming another way") : 0;
}

void evring_peer_announce(struct net_peer *peer)
{
	const struct net_intake *intake = &peer->intake;
	const struct evring_store *store = intake->store;

	if (!store)
		return;
	if (!peer->announced)
		evring_peer_say(peer, "host %.64s %s %s", store->trace.host ?: "(unnamed)",
				intake->resumed ? "goes on in" : "records to", intake->path);
	if (store->error && !peer->warned_of_disk)
		evring_peer_say(peer, "what %s cannot take is counted as io loss: %s", intake->path,
				store->error_text);
	if (*intake->echo_error && !peer->warned_of_echo)
		evring_peer_say(peer, "%s is no longer printed: %s", intake->path,
				intake->echo_error);
	peer->announced = true;
	peer->warned_of_disk = store->error;
	peer->warned_of_echo = *intake->echo_error;
}

void evring_peer_flush(struct net_peer *peer)
{
	evring_net_batch_flush(&peer->intake.batch);
	evring_peer_announce(peer);
}

void evring_peer_conclude(struct net_peer *peer, const char *reason)
{
	struct net_intake *intake = &peer->intake;
	struct evring_store_totals totals = {};
	char why[EVRING_ERROR_SIZE], counts[3][EVRING_COUNT_SIZE];
	bool whole = evring_net_intake_is_whole(intake);

	if (!intake->store)
		return;
	snprintf(why, sizeof(why), "%s", reason);
	evring_peer_flush(peer);
	peer->receipt.answer = intake->closed ? NET_STORED : NET_FAILED;
	if (evring_net_intake_close(intake, why, &totals)) {
		snprintf(why, sizeof(why), "%s", evring_error());
		whole = false;
	}
	peer->receipt.events = totals.events;
	peer->receipt.lost_io = totals.lost[EVRING_LOSS_IO];
	evring_peer_say(peer, "%s has %s events; %s were lost on the way and %s not stored%s%s",
			intake->path, evring_spell_count(counts[0], totals.events),
			evring_spell_count(counts[1], totals.lost[EVRING_LOSS_NETWORK]),
			evring_spell_count(counts[2], totals.lost[EVRING_LOSS_IO]),
			whole ? "" : "; it is incomplete: ", whole ? "" : why);
	/* So that what a script does after its sender has ended finds these lines. */
	evring_backlog_settle(peer->relay->events);
	evring_backlog_settle(peer->relay->reports);
}
