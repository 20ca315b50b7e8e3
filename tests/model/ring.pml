/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * kmod/ring/ring.c and ring.h, for Spin. Each inline is the function of that name, and
 * each step is one access that an interrupt or the reader could come before. Memory
 * is sequentially consistent here; the litmus tests cover the barriers.
 *
 * A run has three parts:
 *   1. Up to PRELUDE operations, one at a time, bring the ring into some state.
 *   2. The task does TASK_OPS more. Meanwhile INTERRUPTS interrupts do one each, at
 *      up to LEVELS - 1 levels above it, and the reader does READS on another CPU.
 *   3. The ring is drained, and the counts must balance.
 *
 * tests/model/run also sets OVERWRITE, PACKETS, and COARSE for a clock that may not tick.
 */
#define CAPACITY	2	/* events in a packet */
#define GAP		2	/* the first difference that a short header cannot hold */
#define ORDINARY	(PACKETS - 1)
#define BUFFERS		(PACKETS + OVERWRITE)
#define NONE		255

#define URGENT		4
#define HEAD(buffer)	((buffer) * 8)
#define BUFFER(head)	((head) / 8)
#define USED(head)	((head) % URGENT)
#define PACKET(head)	packets[BUFFER(head)]

#define SLOT(number, buffer)	((number) * 8 + (buffer))
#define HOLDS(slot, number)	((slot) / 8 == (number))
#define IN(slot)		((slot) % 8)
#define SLOT_FOR(number)	slots[(number) % PACKETS]

#define MAX(a, b)	((a) > (b) -> (a) : (b))
#define ROOM_NONE	0
#define ROOM_URGENT	1
#define ROOM_ANY	2

typedef Packet {
	byte sequence, first_event, nr_events, discarded, time_begin, time_end;
	byte ordinal[CAPACITY];		/* of each event among all, from 1 */
	byte time[CAPACITY];
	bit extended[CAPACITY]
}

/* struct evring_ring */
Packet packets[BUFFERS];
byte slots[PACKETS];
byte head, settled, floor, stamp, nest, events, lost;
byte published, quiet_until;
byte consumed, taken, next_event, overwritten, overwritten_seen, watermark, spare = PACKETS;

/* The machine */
byte clock;			/* stands still in the prelude, to spare states */
byte running;			/* the level of the writer on the CPU, from 1 */
byte prelude = PRELUDE, task_ops = TASK_OPS, interrupts = INTERRUPTS, reads = READS;
bool ready, racing, reading;

/* The truth, which the ring never sees */
byte accepted, refused, destroyed, recorded;
byte held = NONE, last_time, last_discarded, last_seen, woken;

#define WRITABLE(buffer)	assert((buffer) != held)

inline read_clock(into)
{
	if
	:: d_step { clock = clock + racing; into = clock }
	:: d_step { COARSE && racing -> into = clock }
	fi
}

inline enter()
{
	outside = nest;
	nest = outside + 1
}

inline replace(word, old, new)
{
	ok = word == old;
	word = (ok -> new : word)
}

inline clamp_time()
{
	seen = floor;
	d_step { time = MAX(time, seen); replace(floor, seen, time); seen = 0 }
}

inline room_in(number)
{
#if OVERWRITE
	room = (number - published < PACKETS -> ROOM_ANY : ROOM_NONE)
#else
	room = (number - consumed < ORDINARY -> ROOM_ANY :
		(number - consumed < PACKETS -> ROOM_URGENT : ROOM_NONE))
#endif
}

inline prepare_packet(number)
{
	seen = SLOT_FOR(number);
	if
	:: !HOLDS(seen, number) ->
		d_step {
			replace(SLOT_FOR(number), seen, SLOT(number, IN(seen)));
			destroyed = destroyed + (ok && OVERWRITE -> packets[IN(seen)].nr_events : 0)
		}
		seen = SLOT_FOR(number)
	:: else
	fi;
	d_step {
		WRITABLE(IN(seen));
		packets[IN(seen)].sequence = number;
		start = HEAD(IN(seen));
		seen = 0
	}
}

inline switch_packets()
{
	d_step {
		WRITABLE(BUFFER(old));
		PACKET(old).nr_events = USED(old);
		PACKET(old).time_end = time
	}
	d_step { WRITABLE(BUFFER(start)); PACKET(start).time_begin = time }
}

inline claim(new)
{
	d_step {
		replace(head, old, new);
		accepted = accepted + ok;
		mine = (ok -> accepted : 0)
	}
}

inline fill()
{
	d_step {
		WRITABLE(BUFFER(start));
		PACKET(start).ordinal[USED(start)] = mine;
		PACKET(start).time[USED(start)] = time;
		PACKET(start).extended[USED(start)] = far
	}
}

inline publish()
{
	d_step { number = published; open = PACKET(old).sequence }
	if
	:: number != open ->
		seen = lost;
		do
		:: d_step {
			number != open ->
			start = IN(SLOT_FOR(number));
			WRITABLE(start);
			packets[start].discarded = seen;
			packets[start].first_event = events;
			events = events + packets[start].nr_events;
			number++
		}
		:: else -> break
		od;
		atomic { published = open; must_wake = true }
	:: else
	fi
}

inline commit()
{
	if
	:: nest > 1 -> nest--
	:: else ->
		do
		:: d_step { old = head; start = 0; mine = 0; far = 0; room = 0; seen = 0 }
			publish();
			d_step { settled = old; number = 0; open = 0; start = 0; seen = 0 }
			nest = 0;
			if
			:: head == old -> break
			:: else -> enter()
			fi
		od;
		woken = (must_wake -> published : woken)
	fi
}

inline try_reserve_and_commit_quickly()
{
	if
	:: nest == 0 ->
		nest = 1;
		old = settled;
		ok = USED(old) < CAPACITY && !(old & URGENT) && now - stamp < GAP;
		d_step { seen = floor; ok = ok && now >= seen };
		if :: d_step { ok -> replace(floor, seen, now); seen = 0 } :: else fi;
		if :: ok -> claim(old + 1) :: else fi;
		if
		:: ok ->
			d_step { stamp = now; time = now; start = old }
			fill();
			settled = old + 1;
			nest = 0;
			done = true;
			if
			:: head != old + 1 -> enter(); commit()
			:: else
			fi
		:: else -> nest = 0
		fi
	:: else
	fi
}

#define ADMITTED	(room == ROOM_ANY || (room == ROOM_URGENT && urgent))

/* Without the limits on nesting and tries, which no run here could reach. */
inline reserve()
{
	enter();
	do
	:: d_step { old = head; time = now }
		clamp_time();
		if
		:: ok ->
			far = time - stamp >= GAP;
			number = PACKET(old).sequence + (USED(old) == CAPACITY);
			room_in(number);
			if
			:: d_step {
				!ADMITTED ->
				refused++;
				lost++
			}
				break
			:: d_step { ADMITTED && USED(old) < CAPACITY -> start = old & ~URGENT }
			:: ADMITTED && USED(old) == CAPACITY ->
				prepare_packet(number);
				far = false
			fi;
			claim(start + 1 + (room == ROOM_URGENT -> URGENT : 0));
			if
			:: ok ->
				stamp = time;
				if :: USED(old) == CAPACITY -> switch_packets() :: else fi;
				fill();
				break
			:: else
			fi
		:: else
		fi
	od
}

inline close_packet()
{
	do
	:: old = head;
		clamp_time();
		if
		:: ok && USED(old) == 0 -> ok = head == old
		:: ok && USED(old) > 0 ->
			number = PACKET(old).sequence + 1;
			room_in(number);
			if
			:: room != ROOM_ANY -> ok = false; break
			:: else
			fi;
			prepare_packet(number);
			d_step { replace(head, old, start) }
			if :: ok -> switch_packets() :: else fi
		:: else
		fi;
		if :: ok -> break :: else fi
	od
}

inline flush()
{
	read_clock(time);
	enter();
	outermost = outside == 0;
	close_packet();
	done = ok;
	commit();
	if :: done && outermost -> quiet_until = time :: else fi
}

inline check_packet()
{
	assert(packets[held].sequence == taken - 1);
	assert(packets[held].first_event == recorded + overwritten);
	assert(packets[held].nr_events > 0);
	assert(last_discarded <= packets[held].discarded && packets[held].discarded <= refused);
	assert(overwritten <= destroyed);
	assert(packets[held].time_begin >= last_time);
	last_discarded = packets[held].discarded;
	last_time = packets[held].time_begin;
	for (at : 0 .. packets[held].nr_events - 1) {
		assert(packets[held].ordinal[at] == packets[held].first_event + at + 1);
		assert(packets[held].time[at] >= last_time && packets[held].time[at] >= watermark);
		assert(packets[held].extended[at] || packets[held].time[at] - last_time < GAP);
		last_time = packets[held].time[at]
	}
	assert(packets[held].time_end >= last_time);
	last_time = packets[held].time_end;
	recorded = recorded + packets[held].nr_events;
	watermark = MAX(watermark, last_time);
	at = 0;
	slot = 0
}

#define OLDEST	(limit - taken < PACKETS -> taken : limit - (PACKETS - 1))

inline take()
{
	d_step { held = NONE; quiet = quiet_until }
	limit = published;
#if OVERWRITE
	at = OLDEST;
	do
	:: d_step { at == limit -> taken = limit; at = 0; slot = 0 }
		break
	:: d_step { at != limit -> slot = SLOT_FOR(at) }
		if
		:: d_step {
			HOLDS(slot, at) && SLOT_FOR(at) == slot ->
			SLOT_FOR(at) = SLOT(at + PACKETS, spare);
			spare = IN(slot);
			held = spare;
			taken = at + 1;
			overwritten = overwritten + packets[held].first_event - next_event;
			next_event = packets[held].first_event + packets[held].nr_events;
			check_packet()
		}
			break
		:: else -> at++
		fi
	od;
#else
	consumed = taken;
	if
	:: d_step { taken != limit -> held = IN(SLOT_FOR(taken)); taken++; check_packet() }
	:: else
	fi;
#endif
	atomic {
		watermark = (taken == limit -> MAX(watermark, quiet) : watermark);
		quiet = 0;
		limit = 0
	}
}

inline count_overwritten()
{
	d_step { limit = published; at = OLDEST; first = next_event }
	do
	:: at == limit -> first = next_event; break
	:: d_step { at != limit -> slot = SLOT_FOR(at) }
		first = packets[IN(slot)].first_event;
		if
		:: HOLDS(SLOT_FOR(at), at) -> break
		:: else -> at++
		fi
	od;
	atomic {
		overwritten_seen = MAX(overwritten_seen, overwritten + first - next_event);
		assert(last_seen <= overwritten_seen && overwritten_seen <= destroyed);
		last_seen = overwritten_seen;
		limit = 0; at = 0; slot = 0; first = 0
	}
}

inline drain()
{
	do
	:: take();
		if :: held == NONE -> break :: else fi
	od
}

#define WRITER_LOCALS							\
	byte outside, old, start, seen, now, time, number, open, room, mine;	\
	bool ok, done, far, urgent, outermost, must_wake
#define READER_LOCALS	byte quiet, limit, at, slot, first
#define IDLE		(ready && !running && !reading)
#define LEVEL		(_pid + 1)

/* A writer runs only while none of a higher level does. */
active [LEVELS] proctype writer() provided (running <= LEVEL)
{
	WRITER_LOCALS;

end:	do
	:: atomic {
		if
		:: LEVEL == 1 && !racing && IDLE && prelude -> prelude--
		:: LEVEL == 1 && racing && task_ops -> task_ops--
		:: LEVEL > 1 && racing && running == LEVEL - 1 && interrupts -> interrupts--
		fi;
		running = LEVEL
	}
		if
		:: read_clock(now);
			try_reserve_and_commit_quickly();
			if
			:: !done ->
				if :: urgent = false :: !OVERWRITE -> urgent = true fi;
				reserve();
				commit()
			:: else
			fi
		:: flush()
		fi;
		atomic {
			/* The last to leave has published all, and told the reader. */
			assert(LEVEL > 1 || (nest == 0 && settled == head &&
					   published == PACKET(head).sequence && woken == published));
			outside = 0; old = 0; start = 0; seen = 0; now = 0; time = 0; number = 0;
			open = 0; room = 0; mine = 0; ok = 0; done = 0; far = 0; urgent = 0;
			outermost = 0; must_wake = 0; running = LEVEL - 1
		}
	od
}

active proctype reader()
{
	READER_LOCALS;

end:	do
	:: atomic {
		if
		:: !racing && IDLE && prelude -> prelude--
		:: racing && reads -> reads--
		fi;
		reading = true
	}
		if
		:: take()
		:: OVERWRITE -> count_overwritten()
		fi;
		reading = false
	od
}

active proctype director()
{
	WRITER_LOCALS;
	READER_LOCALS;

	d_step {
		for (at : 0 .. PACKETS - 1) {
			slots[at] = SLOT(at, at)
		}
		at = 0;
		ready = true
	}
	d_step { IDLE -> prelude = 0; racing = true }
	atomic {
		IDLE && !task_ops && !reads ->
		assert(events + USED(head) == accepted && lost == refused);
#if OVERWRITE
		count_overwritten();
		assert(overwritten_seen == destroyed);
#endif
		drain();
		flush();
		drain();
		assert(recorded + overwritten == accepted && overwritten == destroyed);
		assert(watermark == clock)
	}
}
