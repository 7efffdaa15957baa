package training

import (
	"math"

	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/model"
)

// kernels gives the nanoseconds of single operations on one GPU.
type kernels struct {
	efficiency
	// Of one operation at the bf16 peak, of one byte of memory, and of the host's own nanosecond.
	flopTime, byteTime, hostTime float64
	isFP8                        bool
}

func newKernels(device gpu.GPU, gpus int, isFP8 bool, scale float64) kernels {
	const bitsInAGB, digits = 8e9, 1e9 // the logarithm's last ones depend on the processor
	wait := scale * sum(1, waitPerDoubling*math.Round(digits*math.Log2(max(float64(gpus)/8, 1)))/digits)
	return kernels{efficiencyOf(device.Generation), wait / (device.TFLOPS * 1000), wait / (float64(device.MemoryBandwidth) / bitsInAGB * memoryShare), scale, isFP8}
}

func (k *kernels) move(bytes float64) float64 { return float64(bytes * k.byteTime) }

func (k *kernels) multiply(rows float64, m model.Matrix) float64 {
	return 2 * rows * m.In * m.Out * k.flopTime / k.matrices * sum(1, narrowMatrixLoss/rows, narrowMatrixLoss/m.In, narrowMatrixLoss/m.Out)
}

// bf16 is the time of so many rows through a matrix.
func (k *kernels) bf16(rows float64, m model.Matrix) float64 {
	return max(k.multiply(rows, m), k.move(2*sum(rows*m.In, m.In*m.Out, rows*m.Out)))
}

// through is the time of so many rows through each matrix, at the job's precision.
func (k *kernels) through(rows float64, matrices []model.Matrix) (total float64) {
	for _, m := range matrices {
		switch {
		case m.In == 0 || m.Out == 0:
		case k.isFP8:
			cast := k.move(rows * (m.In + m.Out))
			total = sum(total, cast, max(k.multiply(rows, m)/(2*k.fp8), k.move(sum(rows*m.In, m.In*m.Out, 2*rows*m.Out))))
		default:
			total += k.bf16(rows, m)
		}
	}
	return total
}
