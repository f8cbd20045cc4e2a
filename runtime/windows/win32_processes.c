/* A program's life, from its job to its exit status. */
#include "runtime/windows/win32.h"

enum { POLL_MILLISECONDS = 5, MOST_POLLS = 6000 };

/* A runner has a console of its own, so Ctrl-C must be passed on; and a handler has no argument. */
static HANDLE volatile interruptible;

os_error os_make_job(void **job)
{
	JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
		.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
	};
	*job = CreateJobObjectW(NULL, NULL);
	return win32_result(*job && SetInformationJobObject(*job, JobObjectExtendedLimitInformation,
							    &limits, sizeof(limits)));
}

os_error os_join_job(void *job, const struct os_child *child)
{
	return win32_result(AssignProcessToJobObject(job, child->process));
}

static os_error wait_until_empty(HANDLE job)
{
	JOBOBJECT_BASIC_ACCOUNTING_INFORMATION members;
	for (int i = 0; i < MOST_POLLS; i++) {
		if (!QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &members,
					       sizeof(members), NULL))
			return win32_result(FALSE);
		if (!members.ActiveProcesses)
			return OS_OK;
		Sleep(POLL_MILLISECONDS);
	}
	return ERROR_TIMEOUT;
}

os_error os_end_job(void *job)
{
	os_error error = win32_result(TerminateJobObject(job, 1));
	if (error == OS_OK)
		error = wait_until_empty(job);
	CloseHandle(job);
	return error;
}

/* The program decides what Ctrl-C means; we stay, to clean up after it. */
static BOOL WINAPI on_interrupt(DWORD event)
{
	if (interruptible)
		TerminateProcess(interruptible, STATUS_CONTROL_C_EXIT);
	return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

os_error os_resume(const struct os_child *child)
{
	/* The runner shares our logon session, and we have held its password. */
	os_error error = child->relay ? win32_shield_self() : OS_OK;
	if (error != OS_OK)
		return error;
	interruptible = child->relay ? child->process : NULL;
	SetConsoleCtrlHandler(on_interrupt, TRUE);
	if (ResumeThread(child->thread) == (DWORD)-1)
		return win32_result(FALSE);
	return child->relay ? win32_runner_send(child) : OS_OK;
}

os_error os_wait(const struct os_child *child, uint32_t *status)
{
	DWORD code = 0;
	os_error error =
		win32_result(WaitForSingleObject(child->process, INFINITE) == WAIT_OBJECT_0 &&
			     GetExitCodeProcess(child->process, &code));
	*status = code;
	return error;
}

void os_discard(const struct os_child *child)
{
	interruptible = NULL;
	TerminateProcess(child->process, 1);
	CloseHandle(child->thread);
	CloseHandle(child->process);
	if (child->relay)
		win32_runner_close(child);
}
