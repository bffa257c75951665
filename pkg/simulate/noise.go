// Package simulate makes up events and sends them: a plant to explore, and
// workloads to measure with. Every event is a function of a seed and a
// position alone, so any stretch can be made again without the ones before it.
package simulate

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/google/uuid"
)

// key names one random number. Keys derived from it name independent ones.
type key uint64

// at derives the key for position n, with SplitMix64's mixing function.
func (k key) at(n int64) key {
	k += key(n+1) * 0x9e3779b97f4a7c15
	k = (k ^ k>>30) * 0xbf58476d1ce4e5b9
	k = (k ^ k>>27) * 0x94d049bb133111eb
	return k ^ k>>31
}

func (k key) named(name string) key {
	for i := range len(name) {
		k = k.at(int64(name[i]))
	}
	return k
}

// uniform lies in [0, 1).
func (k key) uniform() float64 { return float64(k>>11) / (1 << 53) }

// below lies in [0, n).
func (k key) below(n int64) int64 { return int64(uint64(k) % uint64(n)) }

// normal is bell-shaped around 0 with deviation 1, and stays within ±3.5.
func (k key) normal() float64 {
	sum := int32(k&0xffff + k>>16&0xffff + k>>32&0xffff + k>>48)
	return float64(sum-2*0xffff) * (1.7320508075688772 / 0x10000)
}

// id is a version 4 UUID.
func (k key) id() string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], uint64(k.at(0)))
	binary.BigEndian.PutUint64(id[8:], uint64(k.at(1)))
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id.String()
}

// drift wanders smoothly within ±1, and turns about once per unit of x.
func (k key) drift(x float64) float64 {
	whole := math.Floor(x)
	from, to, f := k.at(int64(whole)).uniform(), k.at(int64(whole)+1).uniform(), x-whole
	return 2*(from+(to-from)*f*f*(3-2*f)) - 1
}

// walk is the position after n steps of a random walk whose steps have
// deviation 1. It is pulled back towards 0 every 4,096 steps, as a sensor stays
// in its range. Halving the stretch that holds n (Lévy's construction) spares
// taking the steps one by one.
func (k key) walk(n int64) float64 {
	const levels, stretch = 12, 1 << 12
	start := n &^ (stretch - 1)
	spread := math.Sqrt(stretch / 2)
	left, right := spread*k.at(start).normal(), spread*k.at(start+stretch).normal()
	for level := levels - 1; n != start; level-- {
		spread *= math.Sqrt2 / 2
		half := start + 1<<level
		middle := (left+right)/2 + spread*k.at(half).normal()
		if n < half {
			right = middle
		} else {
			start, left = half, middle
		}
	}
	return left
}

// floatText rounds v to a sensor's decimals and writes it as EdgeX does.
func floatText(v float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(float64(int64(math.Round(v*scale)))/scale, 'e', 6, 64)
}
