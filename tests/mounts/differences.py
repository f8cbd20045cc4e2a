"""Where the mounts back end differs from the contract, and the tests that each difference fails.

Under `--backend mounts` these must fail, so an entry cannot outlive its cause. Each name is a part
of a test's id, or a pattern for one. docs/backends.md explains each difference.
"""

import errno
from fnmatch import fnmatchcase

# What a denied call may fail with, in place of EACCES.
DENIAL_ERRORS = (errno.EACCES, errno.EROFS, errno.EBUSY, errno.ENOENT, errno.EXDEV)

DIFFERENCES = {
    "a rule covers only what exists at launch": [
        "Nor_can_a_link_made_from_a_descriptor", "A_prepared_folder_cannot_be_moved",
        "A_folder_rename_that_could_change", "Names_that_are_not_UTF_8", "proc_self_and_proc",
        "A_star_stays_within", "Question_marks_and_classes", "Two_stars_cross", "paths:Braces",
        "A_glob_in_allowWrite", "An_entry_also_matches_its_own", "is_never_a_pattern",
        "A_glob_that_would_make", "A_denied_path_that_is_made_later", "write:Renaming",
        "denyWrite_covers_what_is_made_later", "that_is_missing_can_be_made",
        "denyWriteExcept_lifts_globs", "Nothing_lifts_denyWriteAlways",
        "test_a_denied_folder_that_appears", "test_a_daemon_is_served", "test_node[[]",
        "test_an_attached_policy_is_merged_in", "test_binding_makes_no_file"],
    "a mount point cannot be renamed or removed, and nothing is renamed across one": [
        "A_read_denied_file_can_move", "A_folder_rename_that_changes_no_verdict",
        "Files_move_between_write_roots", "One_allowed_file",
        "test_removing_the_private_temp_folder", "test_a_socket_file_is_known"],
    "EROFS comes before the kernel's other errors": ["The_kernel_s_own_errors_come_before"],
    "what cannot be read is not there, and a device is usable both ways or neither": [
        "stat_and_O_PATH_are_free", "allowWrite_does_not_imply_reading", "Naming_one_does"],
    "root can list what stands in for a hidden folder": [
        "Denying_their_folder_does_not_close_them-root", "allowRead_opens_one_file-root",
        "allowing_the_system_back-root"],
    "no extended attribute can be set or removed": [
        "The_attribute_that_attaches", "write:Extended_attributes",
        "Metadata_through_a_descriptor"],
    "the private temp folder is in memory": [
        "gets_a_fresh_private_temp_folder", "test_background_work_goes_on_confined",
        "test_tmpfile_gets_the_private"],
    "/tmp takes no new name": ["test_a_socket_in_its_own_temp_files"],
    "/dev/shm is the command's own": ["test_shared_memory_of_others"],
    "/proc is read-only": ["test_a_debugger_may_write"],
    "the rules do not hold for the file behind an inherited descriptor": [
        "test_a_descriptor_for_reading_gives", "test_a_denied_file_is_as_readable"],
    "an inherited socket of the network outside is refused": ["test_an_inherited_listener"],
    "the command may always listen, on a loopback of its own or where it may write": [
        "test_binding[[]", "test_binding_is_closed", "test_listening_without_binding",
        "test_the_command_reaches_its_own", "test_an_attached_scalar_wins",
        "test_local_binding_offers_nothing", "test_a_wildcard_socket_cannot_be_untied"],
    "loopback and abstract names are the command's own, and only TCP ports are carried out": [
        "test_local_binding_opens_loopback", "test_an_abstract_socket_is_closed",
        "test_the_same_number_on_another", "test_a_port_that_it_shares", "test_a_closed_listener",
        "test_a_wildcard_server_answers", "test_a_local_port_opens", "test_a_connected_udp_socket",
        "test_it_shares_a_port", "test_a_wildcard_socket_that_disconnects"],
    "the terminal is named /dev/console": ["test_the_program_has_the_terminal"],
    "the launch names its gaps on stderr": [
        "test_arguments_input_and_environment_arrive*supervised", "test_ctrl_c_ends_the_program"],
    "there is no supervisor, so nothing is reported": [
        "Under_a_supervisor", "test_a_terminal_gets_readable_lines", "test_trap_format_overrides",
        "test_the_advice_in_a_trap", "is_denied_and_explained",
        "test_tcp_is_closed_by_default", "test_a_socket_in_a_write_root_is_still",
        "waits_in_the_supervisor", "test_the_supervisor_sleeps"],
}


def difference_of(test_id):
    return next((reason for reason, names in DIFFERENCES.items()
                 if any(fnmatchcase(test_id, f"*{name}*") for name in names)), None)
