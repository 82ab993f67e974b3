package shell

import "strconv"

// arguments are the fields of a command.
type arguments struct {
	values []value
	// countUnknown means that the number of fields, and so their positions, are not known.
	countUnknown bool
}

func (a arguments) from(i int) arguments {
	return arguments{a.values[min(i, len(a.values)):], a.countUnknown}
}

func (a arguments) at(i int) value {
	v := valueFrom("")
	if i >= 0 && i < len(a.values) {
		v = a.values[i]
	}
	if a.countUnknown {
		return v.or(unknown)
	}
	return v
}

func (a arguments) count() value {
	if a.countUnknown {
		return unknown
	}
	return valueFrom(strconv.Itoa(len(a.values)))
}

func (a arguments) joined(between string) value {
	all := valueFrom("")
	for i, v := range a.values {
		if i > 0 {
			all = all.concat(valueFrom(between))
		}
		all = all.concat(v)
	}
	if a.countUnknown {
		return all.or(unknown)
	}
	return all
}
