// Package pipeline is the multi-node test pipeline: the profiles of its
// clusters, the GitLab CI file that is generated from them, and its ten stages.
package pipeline

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"sweepbot/internal/disagg"
	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// File is the profiles file. The tags feed the decoder, the JSON Schema and the reference page.
type File struct {
	Source    Source             `yaml:"source" required:"true" doc:"Where the code under test comes from."`
	Variables map[string]string  `yaml:"variables" doc:"Defaults of the pipeline's variables."`
	Stages    Stages             `yaml:"stages" doc:"The stages, on all clusters."`
	CI        CI                 `yaml:"ci" doc:"How GitLab's jobs find sweepbot."`
	Clusters  map[string]Cluster `yaml:"clusters" required:"true" doc:"One profile for each GPU, by its name."`
}

// Source is where the code, its image and its wheels are.
type Source struct {
	Repository    Repository `yaml:"repository" required:"true" doc:"OWNER/NAME. Results are stored under it, and it is the default of TRT_LLM_REPO."`
	DefaultBranch Branch     `yaml:"default-branch" doc:"The branch whose results are baselines, and the default of TRT_LLM_BRANCH."`
	Server        GitServer  `yaml:"server" doc:"What git puts before OWNER/NAME.git, such as git@github.com:."`
	ImageFile     RepoPath   `yaml:"image-file" doc:"The file of the tested commit that names its images, in KEY=value lines. With none, DOCKER_IMAGE is needed."`
	Wheels        WheelPath  `yaml:"wheels" doc:"The address of wheels in Artifactory, with {channel}, {build}, {arch} and a * in the file's name. With none, wheel mode needs WHEEL_URL."`
}

// CI is what the generated file needs to know of the runners.
type CI struct {
	Bot   Word `yaml:"bot" doc:"The bot command on the runners."`
	Image Word `yaml:"image" doc:"The jobs' image, for runners that use containers. It needs bot, bash, git and ssh."`
}

// Cluster is one GPU's profile.
type Cluster struct {
	Runner       RunnerTag    `yaml:"runner" required:"true" doc:"The tag of the GitLab runners that can reach it."`
	Transport    Transport    `yaml:"transport" enum:"ssh,kerberos,local" doc:"SSH with a key, SSH with Kerberos, or none, for a runner on a login node."`
	Host         Name         `yaml:"host" doc:"The login node, for SSH."`
	Port         Port         `yaml:"port" doc:"Its SSH port."`
	HostKeys     []HostKey    `yaml:"host-key" doc:"Its public key, or several, as ssh-keyscan prints them. No other is accepted."`
	User         Name         `yaml:"user" doc:"The account to log in as. By default the runner's own name."`
	KeyVariable  VariableName `yaml:"key-variable" doc:"The variable that holds the private key, or its file's path."`
	SSHOptions   []SSHOption  `yaml:"ssh-options" doc:"Further options of ssh, as NAME=VALUE. No ssh_config is read."`
	Account      Name         `yaml:"account" doc:"The Slurm account. By default the user's own."`
	Partition    Partition    `yaml:"partition" required:"true" doc:"The Slurm partition of the tests, and of other stages that name none."`
	Storage      ClusterPath  `yaml:"storage" required:"true" doc:"A folder that login and compute nodes share."`
	Architecture Architecture `yaml:"architecture" required:"true" enum:"aarch64,x86_64" doc:"That of the compute nodes."`
	Env          Env          `yaml:"env" doc:"Variables for every command on the cluster."`
	ShellSetup   string       `yaml:"shell-setup" doc:"Bash that runs before every command on the login node, such as module load slurm."`
	WCKey        bool         `yaml:"wckey" doc:"Tag Slurm jobs with a wckey. Turn it off where the site restricts them; jobs are then known by their folder alone."`
	Patience     Duration     `yaml:"patience" doc:"How long the connection may be down. It is also how long the Slurm jobs of a killed runner go on."`
	KeepDays     Days         `yaml:"keep-days" doc:"How long a chain's folder stays on the cluster after its last use."`
	Stages       Stages       `yaml:"stages" doc:"Overrides of the top-level stages, field by field."`
}

// Stages are the settings of the ten stages.
type Stages struct {
	Validation Job        `yaml:"validate" doc:"Checks the variables and the cluster."`
	Init       InitStage  `yaml:"init" doc:"Finds the image and the wheel."`
	SCM        Job        `yaml:"scm" doc:"Pins the commit, and selects its tests."`
	Sync       SlurmStage `yaml:"sync" doc:"Fetches the commit on the cluster, and converts the image. Its command must write $IMAGE_FILE from $IMAGE_URI for $ARCH."`
	Build      SlurmStage `yaml:"build" doc:"Builds the source, or downloads the wheel. Its command runs in the image, in the source's root."`
	Setup      SetupStage `yaml:"setup" doc:"Makes the tests' environment."`
	Test       TestStage  `yaml:"test" doc:"Runs the tests."`
	Artifacts  Job        `yaml:"artifacts" doc:"Collects the results, and cleans up."`
	Analyze    Job        `yaml:"analyze" doc:"Stores and judges the results."`
	Report     Job        `yaml:"report" doc:"Sums up the chain."`
}

// Job is what can be set for every stage.
type Job struct {
	Runner  RunnerTag `yaml:"runner" doc:"Another runner tag than the cluster's."`
	Timeout Duration  `yaml:"timeout" doc:"How long the stage may take, Slurm's queue included."`
}

// InitStage has the settings of init.
type InitStage struct {
	Job
	ImageKey VariableName `yaml:"image-key" doc:"The image's key in source.image-file. By default LLM_SBSA_DOCKER_IMAGE on aarch64, and else LLM_DOCKER_IMAGE."`
}

// SlurmStage has the settings of a stage that runs one Slurm job.
type SlurmStage struct {
	Job
	Command   string       `yaml:"command" doc:"The bash that its Slurm job runs."`
	Partition Partition    `yaml:"partition" doc:"Another partition than the cluster's."`
	Time      SlurmTime    `yaml:"time" doc:"The time limit of its Slurm job."`
	Options   []SrunOption `yaml:"options" doc:"Further options of srun, such as --gres=gpu:4."`
}

// SetupStage has the settings of setup.
type SetupStage struct {
	Job
	Command string `yaml:"command" doc:"Bash that fills $ENV_DIR, run in the tests' folder on the login node."`
}

// TestStage has the settings of test.
type TestStage struct {
	Job
	Folder  RepoPath `yaml:"folder" doc:"The tests' folder in the tested commit. Each cluster needs one."`
	Command string   `yaml:"command" doc:"Bash that runs the tests in the file $TEST_LIST, and writes $JUNIT_XML. Each cluster needs one."`
}

// Defaults is a file with nothing set.
func Defaults() File {
	return File{
		Source: Source{DefaultBranch: "main", Server: "https://github.com/"},
		CI:     CI{Bot: "bot"},
		Stages: Stages{
			Sync:  SlurmStage{Job: Job{Timeout: "6h"}, Time: "1:00:00", Command: `enroot import --arch "$ARCH" --output "$IMAGE_FILE" "$IMAGE_URI"`},
			Build: SlurmStage{Job: Job{Timeout: "12h"}, Time: "4:00:00"},
			Test:  TestStage{Job: Job{Timeout: "24h"}},
		},
	}
}

// DefaultCluster is a profile with nothing set.
func DefaultCluster() Cluster {
	return Cluster{Transport: SSH, Port: 22, KeyVariable: "SSH_PRIVATE_KEY", WCKey: true, Patience: "5m", KeepDays: 7}
}

// Profile is all that one chain is configured with.
type Profile struct {
	GPU    string
	Source Source
	// Cluster's stages have the top-level ones laid under them.
	Cluster
}

// Profiles are a profiles file, read and checked.
type Profiles struct {
	CI CI
	// Defaults has a value for each variable.
	Defaults map[string]string
	// Chains are in the file's order.
	Chains []Profile
}

const maxProfilesSize = 1 << 20

// Load reads a profiles file. A mistake in it is a *yamldoc.Error.
func Load(name string) (*Profiles, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the profiles: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxProfilesSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the profiles: %w", err)
	}
	profiles, mistake := parseProfiles(name, content)
	if mistake != nil {
		return nil, mistake
	}
	return profiles, nil
}

func parseProfiles(name string, content []byte) (*Profiles, *yamldoc.Error) {
	if len(content) > maxProfilesSize {
		return nil, yamldoc.Errorf(name, 0, "the file is larger than %d MiB, the most that sweepbot reads", maxProfilesSize>>20)
	}
	root, err := yamldoc.ParseLiteral(name, content)
	if err != nil {
		return nil, err
	}
	file := Defaults()
	if err := yamldoc.Decode(name, root, &file); err != nil {
		return nil, err
	}
	if len(file.Clusters) == 0 {
		return nil, yamldoc.Errorf(name, root.Line, "the file has no cluster; add one under clusters, by its GPU's name")
	}
	defaults, err := readDefaults(name, root.Get("variables"), file.Source)
	if err != nil {
		return nil, err
	}
	profiles := &Profiles{CI: file.CI, Defaults: defaults}
	for _, entry := range root.Get("clusters").Entries() {
		// The entry is decoded again, now over the defaults and the top-level stages.
		profile := Profile{GPU: entry.Name, Source: file.Source, Cluster: DefaultCluster()}
		profile.Stages = file.Stages
		if err := yamldoc.Decode(name, entry.Value, &profile.Cluster); err != nil {
			return nil, err
		}
		if err := profiles.add(profile); err != nil {
			return nil, yamldoc.Errorf(name, entry.Line, "clusters.%s: %v", words.Clip(entry.Name, 80), err)
		}
	}
	return profiles, nil
}

func (p *Profiles) add(profile Profile) error {
	switch {
	case repo.GPU(profile.GPU).Validate() != nil:
		return errors.New("a GPU's name is letters, digits and _, such as GB200")
	case slices.ContainsFunc(p.Chains, func(other Profile) bool { return disagg.SameGPU(other.GPU, profile.GPU) }):
		return errors.New("another cluster's name differs only in case or _, so their jobs would share names; rename one")
	case profile.Transport == Local && (profile.Host != "" || profile.HostKeys != nil || profile.User != ""):
		return errors.New("the transport local runs on the runner itself, as its user; remove host, host-key and user, or choose ssh")
	case profile.Transport != Local && profile.Host == "":
		return errors.New("host is missing; name the login node, or set transport: local")
	case profile.Transport != Local && len(profile.HostKeys) == 0:
		return fmt.Errorf("host-key is missing; get it with ssh-keyscan -t ed25519 -p %d %s, and check it with the cluster's operators", profile.Port, profile.Host)
	case profile.Stages.Test.Folder == "" || profile.Stages.Test.Command == "":
		return errors.New("stages.test needs a folder and a command, here or at the top of the file")
	}
	p.Chains = append(p.Chains, profile)
	return nil
}

// GPUs are the names of the chains.
func (p *Profiles) GPUs() []string {
	return lists.Map(p.Chains, func(profile Profile) string { return profile.GPU })
}

// Pick returns the named chains, or all where none is named.
func (p *Profiles) Pick(gpus []string) ([]Profile, error) {
	picked, err := disagg.PickGPUs(gpus, p.GPUs())
	return lists.Filter(p.Chains, func(profile Profile) bool { return slices.Contains(picked, profile.GPU) }), err
}
