# GMM-HMMs on CREMA-D, in five folds of speakers. CORPUS=dir is the folder that holds AudioWAV.

OUT = exp/cremad
TITLE = GMM-HMMs on CREMA-D
FOLDS = 5
BREAKDOWNS = level,text
SETTINGS = CORPUS

ifndef CORPUS
$(error Pass CORPUS=dir, a copy of https://github.com/CheyneyComputerScience/CREMA-D with its audio)
endif

include $(dir $(lastword $(MAKEFILE_LIST)))../gmm-folds.mk

$(OUT)/all.csv: $(call settings,CORPUS) $(call changes_in,$(CORPUS),$(OUT)/all.csv)
	emo-prep cremad "$$CORPUS" -o $@
