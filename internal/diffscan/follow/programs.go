package follow

import "strings"

// defaultFiles are what programs read from the present folder without being told. "." is all of it.
var defaultFiles = map[string][]string{
	"make":           {"Makefile", "makefile", "GNUmakefile", "."},
	"cmake":          {"CMakeLists.txt", "."},
	"ninja":          {"build.ninja", "."},
	"just":           {"justfile", "Justfile"},
	"task":           {"Taskfile.yml", "Taskfile.yaml"},
	"cargo":          {"Cargo.toml", "Cargo.lock", "."},
	"npm":            {"package.json", "package-lock.json"},
	"uv":             pythonProject,
	"poetry":         pythonProject,
	"compose":        composeFiles,
	"docker-compose": composeFiles,
	// The folder itself is given to pip install or docker build.
	".": append([]string{"Dockerfile", "Containerfile", ".dockerignore"}, pythonProject...),
}

var (
	pythonProject = []string{"pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock"}
	composeFiles  = []string{
		"compose.yaml", "compose.yml", "compose.override.yaml", "compose.override.yml",
		"docker-compose.yaml", "docker-compose.yml", "docker-compose.override.yaml", "docker-compose.override.yml", ".env",
	}
)

// DefaultFiles lists what a word of a command makes it read from the present folder.
func DefaultFiles(program string) []string {
	program, _, _ = strings.Cut(program, "[")
	return defaultFiles[program[strings.LastIndexByte(program, '/')+1:]]
}
