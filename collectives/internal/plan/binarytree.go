package plan

// treeStep is one stage of a member of a binary tree, with the hop before it.
type treeStep struct {
	hop             Hop
	sends, receives []int32
}

// binaryTreeBlocks reduces the whole buffer up one tree and sends it back down.
// The root has one child, which heads a perfect tree of the other members. As
// in ASTRA-sim, an inner member pays for a reduction on the way down too.
func binaryTreeBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	shift := 1
	if spec.RootFirst {
		shift = 0
	}
	gpuOf := func(node int) int32 { return g.GPU((node - shift + g.Size) % g.Size) }
	bytes := spec.Bytes
	reducing := Hop{Kind: Returning, Reduce: Reduction, Bytes: bytes}
	var steps []treeStep
	window := 1
	switch node := (member + shift) % g.Size; {
	case node == 0:
		child := []int32{gpuOf(g.Size / 2)}
		steps = []treeStep{{receives: child}, {hop: reducing, sends: child}}
	case node%2 == 1:
		parent := []int32{gpuOf(TreeParent(node, g.Size))}
		steps = []treeStep{{Hop{Kind: Outbound, Bytes: bytes}, parent, parent}, {hop: Hop{Kind: Inbound, Bytes: bytes}}}
	default:
		parent, reach := []int32{gpuOf(TreeParent(node, g.Size))}, (node&-node)/2
		children := []int32{gpuOf(node - reach), gpuOf(node + reach)}
		window, steps = 2, []treeStep{
			{receives: children[:1]}, {receives: children[1:]},
			{hop: Hop{Kind: Inbound, Reduce: Reduction, Bytes: bytes}}, // for the child that is heard first
			{reducing, parent, parent},
			{hop: reducing, sends: children},
		}
	}
	p := pipe{bytes: max(bytes, 1)}
	return append(blocks, ThreadBlock{
		Node: g.GPU(member), Stages: len(steps), Window: window,
		Hop: func(index int) Hop { return steps[index].hop },
		Stage: func(index int, s *Stage) {
			s.Sends, s.Receives = p.flows(s.Sends, steps[index].sends, 0), p.flows(s.Receives, steps[index].receives, 0)
		},
	})
}
