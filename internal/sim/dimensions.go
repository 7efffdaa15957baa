package sim

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/workload"
	"github.com/weftsim/weft/netmodel"
)

// chooseDimensions arranges the ranks in a grid.
func (s *setup) chooseDimensions() error {
	topology, sizes := s.inputs.Topology, s.settings.Dims
	if topology == nil {
		if len(sizes) > 0 {
			return errors.New("--dims needs a topology: an analytical network states its own dimensions")
		}
		for _, d := range s.inputs.Analytical {
			s.dims = append(s.dims, collectives.Dimension{Size: d.Size, Bandwidth: d.RankBandwidth()})
		}
		return nil
	}
	gpus := s.inputs.GPUs()
	if len(sizes) == 0 {
		sizes = workload.DefaultDims(gpus, s.inputs.ranksPerDomain())
	}
	product := 1.0
	for _, size := range sizes {
		product *= float64(size)
	}
	if product != float64(gpus) {
		return fmt.Errorf("--dims: found dimensions that hold %.10g ranks, expected %s %d GPUs", product, s.inputs.owner(), gpus)
	}
	stride := 1
	for _, size := range sizes {
		s.dims = append(s.dims, collectives.Dimension{Size: size, Bandwidth: rankBandwidth(s.inputs, stride, size)})
		stride *= size
	}
	return nil
}

func (s *setup) dimensionSizes() (sizes []int) {
	for _, d := range s.dims {
		sizes = append(sizes, d.Size)
	}
	return sizes
}

// rankBandwidth sums the links by which rank 0 reaches its group in a dimension:
// those straight to members, or else those to its NVSwitches if the group lies in
// one server, or else those to network switches. Failing these, it takes any.
func rankBandwidth(in Inputs, stride, size int) float64 {
	t, own := in.Topology, in.gpuOf(0)
	var toMembers float64
	byKind := map[netmodel.NodeKind]float64{}
	for _, link := range t.Links {
		peer := link.A + link.B - own
		if link.A != own && link.B != own || peer < 0 || peer >= len(t.Nodes) {
			continue
		}
		byKind[t.Nodes[peer]] += float64(link.Rate)
		for member := 1; member < size && t.Nodes[peer] == netmodel.GPU; member++ {
			if in.gpuOf(member*stride) == peer {
				toMembers += float64(link.Rate)
			}
		}
	}
	near, far := byKind[netmodel.NVSwitch], byKind[netmodel.Switch]
	if stride*size > in.ranksPerDomain() {
		near, far = far, near
	}
	return cmp.Or(toMembers, near, far, byKind[netmodel.GPU], 1)
}
