# What all recipes share. A recipe sets OUT, gives each of SETTINGS a default, and includes this file.
#
# A target that uses a setting depends on $(call settings,NAME), a file that changes only with the value.
# Commands read settings as "$$NAME", from the environment, so that no value is ever run as shell code.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL := all
.PHONY: all FORCE

RECIPES := $(dir $(lastword $(MAKEFILE_LIST)))
export PATH := $(PATH):$(abspath $(RECIPES)../bin)

# A prefix such as srun, under which each heavy step's whole pipeline runs.
LAUNCHER =
$(OUT)/%.h5: private SHELL := $(LAUNCHER) bash
$(OUT)/%/scores.csv: private SHELL := $(LAUNCHER) bash

settings = $(addprefix $(OUT)/settings/,$1)
quoted = '$(subst ','\'',$1)'

# Stops unless the variable $1 can be part of the names of targets; $2 is ' ' if it may be a list.
check_name = $(if $(shell printf %s $(call quoted,$(value $1)) | tr -d $2'[:alnum:]/._+@-' | tr -c '' x),\
	$(error $1 names files, so it must keep to letters, digits and / . _ + @ -))
$(call check_name,OUT)

define track
ifeq ($$(origin $1),command line)
override $1 := $$(value $1)
endif
export $1
ifneq ($$(shell cat $(call settings,$1) 2>/dev/null),$$($1))
$(call settings,$1): FORCE
endif
endef
$(foreach name,$(SETTINGS),$(eval $(call track,$(name))))

$(OUT)/settings/%:
	@mkdir -p $(@D) && printf '%s\n' "$$$*" > $@

# As a prerequisite of target $2: remakes it if anything in the file or folder $1 is newer.
changes_in = $(if $(shell find -L $(call quoted,$1) -newer $2 -print -quit 2>/dev/null),FORCE)
