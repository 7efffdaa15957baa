package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
)

// The permutations differ in their transport alone, so their rates compare the cost of a hop.
const (
	permutationHosts = 128
	permutationBytes = 4_000_000
)

// permutation returns a traffic matrix in which each host sends one flow and receives
// one. The hosts form a random cycle, so none sends to itself.
func permutation(int) string {
	var matrix strings.Builder
	fmt.Fprintf(&matrix, "Nodes %d\nConnections %[1]d\n", permutationHosts)
	cycle := rand.New(rand.NewPCG(1, 1)).Perm(permutationHosts)
	for i, from := range cycle {
		fmt.Fprintf(&matrix, "%d->%d start 0 size %d\n", from, cycle[(i+1)%len(cycle)], permutationBytes)
	}
	return matrix.String()
}

// twoTiers writes a cluster file of eight leaves without oversubscription.
func twoTiers(protocols string) func(int, io.Writer) error {
	return func(_ int, w io.Writer) error {
		_, err := fmt.Fprintf(w, "servers: %d\ngpus_per_server: 1\nnic: 400Gbps\nnetwork: {tiers: 2, servers_per_leaf: 16, link_delay: 1us, mtu: 4096, %s}\n",
			permutationHosts, protocols)
		return err
	}
}
