/*
 * What landstrip keeps in the user's state folder, and trusts. No confined command may use the store,
 * which holds the recorded runs, or write the temp owners, which say what project made each entry of
 * the temp folders.
 */
#ifndef LANDSTRIP_POLICY_STATE_FOLDER_H
#define LANDSTRIP_POLICY_STATE_FOLDER_H

#include "policy/policy.h"

/* Beneath home: the user's profiles, each of which makes a short form. */
#define OWN_PROFILES ".landstrip/profiles"

/* And the user's policies for the short forms. */
#define OWN_POLICIES ".landstrip/policies"

/* Where the approvals of projects' policies are kept, or NULL. */
const char *approvals_folder(struct arena *arena, const struct place *place);

#define TEMP_OWNERS ".local/state/landstrip/temp"
/* The proxy's certificates lie there too, since every command may read them and none may write. */
#define TRUST_FOLDER TEMP_OWNERS "/trust"

/* The store's path, or NULL with the failure filled in. No variable but HOME moves it. */
const char *store_needed(struct arena *arena, const struct place *place, struct failure *failure);
/* Where the temp owners are or would be. The path is NULL without a home. */
struct resolution state_find_temp_owners(struct arena *arena, const struct place *place);
/* The same for the folder that holds every private home, and the origin of the rules that close it. */
struct resolution state_find_homes(struct arena *arena, const struct place *place);
extern const char homes_origin[];
/* Closes these folders, and finds the temp owners unless a command could redirect that path. */
void bind_state_folder(struct arena *arena, struct policy *policy);
/* Denies each entry of `homes` but the run's own home and `temp`, which may be NULL. */
void state_close_other_homes(struct arena *arena, struct policy *policy, enum rule_kind kind,
			     const char *homes, const char *temp);
/* Closes all of the homes' folder, which may be newer than the binding, but for this temp folder. */
void state_spare_temp(struct arena *arena, struct policy *policy, const char *temp);
/* The real paths of the state folders that are missing, where the policy lets the parent be written. */
struct strings state_left_to_make(struct arena *arena, const struct policy *policy);
/* Takes out the rules of the missing state folders, and says whether there were any. */
bool state_leave_open(struct arena *arena, struct policy *policy);

#endif
