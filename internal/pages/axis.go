package pages

import (
	"math"
	"strconv"
)

// percent is a place in a chart, from its left or top edge. With no other unit
// in it, a chart fills any width while its text and markers keep their size.
type percent float64

func (p percent) String() string { return p.number() + "%" }

func (p percent) number() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) }

// axis maps values onto one side of a chart.
type axis struct {
	Title string
	Ticks []tick
	// start and end are the values at 0% and 100%.
	start, end float64
}

type tick struct {
	At    percent
	Label string
	// Detail is a second line.
	Detail string
}

const (
	// maxIntervals keeps the labels of an axis apart on a phone.
	maxIntervals = 5
	// Values are held between these magnitudes, so that no arithmetic on an axis overflows.
	largest, smallest = 1e100, 1e-9
)

// horizontal is an axis that covers zero and the values, and ends on round numbers.
func horizontal(title string, label func(float64) string, values []float64) axis {
	low, high := bounds(values)
	step := roundStep((high - low) / maxIntervals)
	first, last := math.Floor(low/step), math.Ceil(high/step)
	a := axis{Title: title, start: first * step, end: last * step}
	for i := range int(last-first) + 1 {
		value := (first + float64(i)) * step
		a.Ticks = append(a.Ticks, tick{At: a.place(value), Label: label(value)})
	}
	return a
}

// vertical is horizontal for an axis that grows upward.
func vertical(title string, label func(float64) string, values []float64) axis {
	a := horizontal(title, label, values)
	a.start, a.end = a.end, a.start
	for i, t := range a.Ticks {
		a.Ticks[i].At = 100 - t.At
	}
	return a
}

func (a axis) place(value float64) percent {
	return percent(100 - 100*(a.end-held(value))/(a.end-a.start))
}

// bounds is the range of the values and zero, and is never empty.
func bounds(values []float64) (low, high float64) {
	for _, value := range values {
		low = min(low, held(value))
		high = max(high, held(value))
	}
	if high-low < smallest {
		return 0, 1
	}
	return low, high
}

func held(value float64) float64 {
	if math.IsNaN(value) {
		return 0
	}
	return min(max(value, -largest), largest)
}

// roundStep is the least of 1, 2 and 5 times a power of ten that is at least rough.
func roundStep(rough float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= rough {
			return multiple * power
		}
	}
	return 10 * power
}
