package tenancy

import "github.com/weftsim/weft/netmodel"

type (
	watcher interface {
		netmodel.ArrivalClient
		netmodel.FinishClient
	}
	warmer interface{ Warm() }
)

// host is the client of one site, and hands each callback to the job that it is for. A
// site has several jobs where an NVLink domain spans servers, or links have no delay.
type host struct {
	byGPU   []*seat // of all sites; it uses only its own
	seats   []*seat
	watches bool // for one of its seats
}

func (h *host) isGPU(node int32) bool { return int(node) < len(h.byGPU) }

// receiver goes by the sender of a message to an NVSwitch, which is in the same site.
func (h *host) receiver(m *netmodel.Message) *seat {
	if h.isGPU(m.To) {
		return h.byGPU[m.To]
	}
	return h.byGPU[m.From]
}

func (h *host) Wake(node int32, tag uint64) {
	s := h.byGPU[node]
	s.wakes--
	s.client.Wake(node, tag)
}

// Sent tells no job of an NVSwitch's sends, for which nothing waits.
func (h *host) Sent(node int32, tag uint64) {
	if h.isGPU(node) {
		h.byGPU[node].client.Sent(node, tag)
	}
}

func (h *host) Delivered(m netmodel.Message) {
	s := h.receiver(&m)
	s.delivered++
	s.client.Delivered(m)
}

func (h *host) Warm() {
	for _, s := range h.seats {
		if s.warmer != nil {
			s.warmer.Warm()
		}
	}
}

// watchingHost is a host with a job that needs two more callbacks for each flow.
type watchingHost struct{ *host }

func (h watchingHost) Arrived(m netmodel.Message) {
	if w := h.receiver(&m).watcher; w != nil {
		w.Arrived(m)
	}
}

func (h watchingHost) Finished(node int32, tag uint64) {
	if h.isGPU(node) && h.byGPU[node].watcher != nil {
		h.byGPU[node].watcher.Finished(node, tag)
	}
}
