package pipeline

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// inspectScript prints a .sqsh file's size, its first bytes, and those of a program in it, each on a line.
const inspectScript = `
[[ -f $1 ]] || exit 0
start() { od -An -v -tx1 -N "$2" "$1" | tr -d ' \n'; echo; }
stat -L -c %s "$1"
start "$1" 48
scratch=$(mktemp -d)
programs="usr/bin/bash bin/bash bin/busybox"
unsquashfs -no-xattrs -d "$scratch/root" "$1" $programs >/dev/null 2>&1 || true
for program in $programs; do
  file=$scratch/root/$program
  if [[ -f $file && $(realpath "$file") == "$(realpath "$scratch")"/* ]]; then start "$file" 20; break; fi
done
chmod -R u+w "$scratch"
rm -rf "$scratch"`

// squashFile is what inspectScript tells of an image's file.
type squashFile struct {
	exists bool
	size   uint64
	// superblock is the file's start, and program that of its shell.
	superblock, program []byte
}

func parseSquashFile(output string) squashFile {
	lines := append(strings.Split(output, "\n"), "", "")
	size, err := strconv.ParseUint(lines[0], 10, 64)
	superblock, _ := hex.DecodeString(lines[1]) // What is missing fails the check.
	program, _ := hex.DecodeString(lines[2])
	return squashFile{exists: err == nil, size: size, superblock: superblock, program: program}
}

var (
	errUnknownArchitecture = errors.New("unsquashfs is missing, or finds no bash in it")

	machines = map[Architecture]elf.Machine{ARM: elf.EM_AARCH64, X86: elf.EM_X86_64}
)

// Where a superblock has the bytes that its file system uses, and an ELF header its machine.
const (
	bytesUsedOffset = 40
	machineOffset   = 18
)

// check refuses a file that is broken or for another architecture. enroot leaves both without a word.
func (f squashFile) check(arch Architecture) error {
	switch {
	case !f.exists:
		return errors.New("there is no such file on the cluster")
	case len(f.superblock) < bytesUsedOffset+8 || !bytes.HasPrefix(f.superblock, []byte("hsqs")):
		return errors.New("it is not a whole squashfs file")
	case f.size < binary.LittleEndian.Uint64(f.superblock[bytesUsedOffset:]):
		return errors.New("it is cut short")
	case len(f.program) < machineOffset+2 || !bytes.HasPrefix(f.program, []byte(elf.ELFMAG)):
		return errUnknownArchitecture
	}
	if machine := elf.Machine(binary.LittleEndian.Uint16(f.program[machineOffset:])); machine != machines[arch] {
		return fmt.Errorf("its programs are for %s, but the cluster is %s", strings.ToLower(strings.TrimPrefix(machine.String(), "EM_")), arch)
	}
	return nil
}
