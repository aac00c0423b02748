# shellcheck shell=bash
# INTERFACE PCI: prints the number of each of the NIC's interrupts, its allowed and effective CPUs, and its
# handlers. It uses only builtins.
nic=$1 pci=$2
device=/sys/bus/pci/devices/$pci
irqs=("$device"/msi_irqs/*)
if [ ! -e "${irqs[0]}" ]; then
    irqs=()
    [ ! -d "$device" ] || for irq in /sys/kernel/irq/*; do
        read -r handlers <"$irq/actions" || continue
        case ,$handlers, in *[,-]"$nic"[,-]* | *"$pci"*) irqs+=("$irq") ;; esac
    done
    # A device that has MSI does not raise its legacy line, though another may.
    if [ ${#irqs[@]} = 0 ] && [ ! -d "$device/msi_irqs" ] && [ -e "$device/irq" ]; then
        read -r -a irqs <"$device/irq"
    fi
fi
for irq in "${irqs[@]##*/}"; do
    if [ "$irq" != 0 ] && read -r handlers <"/sys/kernel/irq/$irq/actions" && [ -n "$handlers" ]; then
        read -r allowed <"/proc/irq/$irq/smp_affinity_list"
        read -r effective <"/proc/irq/$irq/effective_affinity_list" || effective=$allowed
        echo "$irq $allowed ${effective:-$allowed} $handlers"
    fi
done
