package switching

const (
	reserveBytes      = 4096 // of each ingress port, outside the shared pool
	resumeMarginBytes = 3072
	// largestShift gives a port an eighth of the free pool.
	largestShift = 3
)

// buffer is a switch's shared pool with its dynamic PFC threshold.
type buffer struct {
	poolBytes   int64
	sharedBytes int64 // in use
}

// ingress counts the buffered bytes that came in by one port.
type ingress struct {
	usedBytes     int64
	inHeadroom    int64
	headroomBytes int64 // the limit of inHeadroom
	shift         uint8
	pausing       bool
}

func (in *ingress) shared() int64 { return max(0, in.usedBytes-reserveBytes) }

func (b *buffer) threshold(in *ingress) int64 {
	return (b.poolBytes - b.sharedBytes) >> (in.shift % 64)
}

// lowestThreshold is no more than any port's while the buffer holds some bytes.
func (b *buffer) lowestThreshold(heldBytes int64) int64 {
	return (b.poolBytes - heldBytes) >> largestShift
}

func (b *buffer) addUsed(in *ingress, bytes int64) {
	before := in.shared()
	in.usedBytes += bytes
	b.sharedBytes += in.shared() - before
}

// admit finds room for a packet, or reports false.
func (b *buffer) admit(in *ingress, bytes int64) bool {
	threshold := b.threshold(in)
	switch {
	case in.shared()+bytes > threshold && in.inHeadroom+bytes > in.headroomBytes:
		return false
	case in.usedBytes+bytes-reserveBytes > threshold:
		in.inHeadroom += bytes
	default:
		b.addUsed(in, bytes)
	}
	return true
}

func (b *buffer) release(in *ingress, bytes int64) {
	fromHeadroom := min(in.inHeadroom, bytes)
	in.inHeadroom -= fromHeadroom
	b.addUsed(in, fromHeadroom-bytes)
}

// startsPausing is asked after each admission.
func (b *buffer) startsPausing(in *ingress) bool {
	if in.pausing {
		return false
	}
	in.pausing = in.inHeadroom > 0 || in.shared() >= b.threshold(in)
	return in.pausing
}

// stopsPausing is asked after each release while the port is pausing.
func (b *buffer) stopsPausing(in *ingress) bool {
	in.pausing = in.inHeadroom > 0 || in.shared() > 0 && in.shared()+resumeMarginBytes > b.threshold(in)
	return !in.pausing
}
