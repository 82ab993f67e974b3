package shell

import "strconv"

// arguments are the fields of a command.
type arguments struct {
	values []value
	// loose means that their number, and so their positions, are not known.
	loose bool
}

func (a arguments) from(i int) arguments { return arguments{a.values[min(i, len(a.values)):], a.loose} }

func (a arguments) at(i int) value {
	v := exactly("")
	if i >= 0 && i < len(a.values) {
		v = a.values[i]
	}
	if a.loose {
		return v.or(unknown)
	}
	return v
}

func (a arguments) count() value {
	if a.loose {
		return unknown
	}
	return exactly(strconv.Itoa(len(a.values)))
}

func (a arguments) joined(between string) value {
	all := exactly("")
	for i, v := range a.values {
		if i > 0 {
			all = all.plus(exactly(between))
		}
		all = all.plus(v)
	}
	if a.loose {
		return all.or(unknown)
	}
	return all
}
