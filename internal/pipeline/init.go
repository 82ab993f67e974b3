package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"sweepbot/internal/disagg"
)

func (c *Chain) planInit() string {
	v := c.state.Variables
	text := fmt.Sprintf("Find the image %s, for %s.", cmp.Or(v[imageVariable], c.imageKey()+" of "+string(c.Source.ImageFile)), c.Architecture)
	if v[modeVariable] == wheelInstall {
		text += fmt.Sprintf(" Find the wheel %s, and its checksum.", cmp.Or(v[wheelVariable], string(c.Source.Wheels)))
	}
	return text
}

// initialize finds the image and the wheel, and pins each by its checksum.
func (c *Chain) initialize(ctx context.Context) error {
	if err := c.findImage(ctx); err != nil {
		return fmt.Errorf("cannot find the image: %w", err)
	}
	c.printf("Image: %s", strings.TrimSpace(c.state.Image.Name+" "+c.state.Image.Digest))
	if c.state.Variables[modeVariable] != wheelInstall {
		return nil
	}
	err := c.retry(ctx, func() (err error) {
		c.state.Wheel, err = findWheel(ctx, c.Source.Wheels, c.state.Variables, c.Architecture)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot find the wheel; check %s, or source.wheels in the profiles: %w", wheelVariable, err)
	}
	c.printf("Wheel: %s sha256:%s", c.state.Wheel.URL, c.state.Wheel.SHA256)
	return nil
}

func (c *Chain) findImage(ctx context.Context) (err error) {
	name := c.state.Variables[imageVariable]
	if isSquashFile(name) {
		c.state.Image = Image{Name: name, File: name}
		return nil
	}
	if name == "" {
		name, err = c.imageOfCommit(ctx)
		if err != nil {
			return err
		}
	}
	return c.retry(ctx, func() (err error) {
		c.state.Image, err = pinImage(ctx, name, c.Architecture)
		return err
	})
}

func (c *Chain) imageKey() string {
	usual := map[Architecture]string{ARM: "LLM_SBSA_DOCKER_IMAGE", X86: "LLM_DOCKER_IMAGE"}
	return cmp.Or(string(c.Stages.Init.ImageKey), usual[c.Architecture])
}

// imageOfCommit also pins the commit, since the branch could move before scm does.
func (c *Chain) imageOfCommit(ctx context.Context) (string, error) {
	reader, err := c.fetchCommit(ctx)
	if err != nil {
		return "", err
	}
	defer reader.close()
	c.state.Commit = reader.commit
	file := c.Source.ImageFile.clean()
	tree, err := reader.snapshot(ctx, file)
	if err != nil {
		return "", err
	}
	text, err := readText(tree, file, "set "+imageVariable+", or correct source.image-file in the profiles")
	if err != nil {
		return "", err
	}
	name := property(text, c.imageKey())
	if name == "" {
		return "", fmt.Errorf("%s has no %s; set %s, or stages.init.image-key in the profiles", file, c.imageKey(), imageVariable)
	}
	name, err = disagg.CheckValue(imageVariable, name)
	if err != nil {
		return "", fmt.Errorf("%s in %s is not valid: %w", c.imageKey(), file, err)
	}
	return name, nil
}

// property is a key's last value in KEY=value lines.
func property(text, key string) (value string) {
	for _, line := range parseList(text) {
		if name, rest, _ := strings.Cut(line, "="); strings.TrimSpace(name) == key {
			value = unquote(strings.TrimSpace(rest))
		}
	}
	return value
}
