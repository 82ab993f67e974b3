package follow

import "strings"

// defaultFiles are the files that programs read from the working folder by default. "." is the whole folder.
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

// DefaultFiles lists the files that a program reads from the working folder by default.
func DefaultFiles(program string) []string {
	program, _, _ = strings.Cut(program, "[")
	return defaultFiles[program[strings.LastIndexByte(program, '/')+1:]]
}
