// Package fastforward skips the middle of long flows, and changes no result.
//
// # The argument
//
// An island is a set of flows, with the stations and switch ports that their data
// and ACKs use, that shares none of those with any other flow. Islands do share
// switch buffers, which act only through PFC, so one counts only if each of its
// switches would stay below the threshold with the whole window of every flow that
// crosses it. Until something reaches it from outside, an island's future then
// follows from its own state.
//
// The rules that move it use only differences of times, and differences of one
// flow's sequence numbers, as long as no packet is a last one, is marked or costs a
// random draw, and no timer fires. So if its state after some period is what it
// was, with all times later by the period and each flow's numbers higher by one
// amount, it will do the same in the next period, and so on. Adding a multiple of
// those gains to every field and counter gives exactly the state that many periods
// later. The island is moved as far as its last packets and timers allow, and waits
// there, ahead of the rest of the fabric.
//
// Three things can reach it from outside:
//
//   - A newcomer: a flow that is opened, or a timer that the engine hands back. Either
//     is known a while before it acts, and no window is longer than that while. After
//     the window, an island on its way is moved back by whole periods to before it
//     acts, and every island if it makes PFC possible at some switch. Nothing has
//     touched the island since it was moved, so that is exact too. If it lands in the
//     past, it runs alone until it has caught up.
//   - A link failure, the stop time or a monitor's sample. These happen in pauses, and
//     no island passes the next pause that was asked for.
//   - Where packets can be lost, a repair, which sends more than a window and may end
//     the run. There, no island is moved unless nothing at all is in repair or astray,
//     nor past the time at which any flow could end, begin or lose a packet. That
//     common horizon also serves where the send latency is too short a warning.
//
// The period is only a guess, from when one of the island's flows has sent its
// packets. A wrong guess fails the comparison, and costs nothing but time.
package fastforward
