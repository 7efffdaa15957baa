package link

import "testing"

func TestFixedPointGivesTheTimeOfEveryFrame(t *testing.T) {
	for _, rate := range []int64{1, 3, 7_999_999_999, 8e9, 25e9, 400e9, 400e9 + 1, 2880e9, 7200e9, 1<<48 - 1} {
		perByte := newByteTime(rate)
		for bytes := range int64(1 << 16) {
			if got, want := perByte.times(bytes), SendTime(bytes, rate); got != want {
				t.Fatalf("%d bytes at %d bit/s take %d ns, want %d", bytes, rate, got, want)
			}
		}
	}
}
