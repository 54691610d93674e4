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

ifneq ($(shell printf %s '$(subst ',!,$(value OUT))' | tr -d '[:alnum:]/._+@-' | wc -c | tr -d ' '),0)
$(error make cannot use this OUT in its targets. Keep to letters, digits and / . _ + @ -)
endif

settings = $(addprefix $(OUT)/settings/,$1)
quoted = '$(subst ','\'',$1)'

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
